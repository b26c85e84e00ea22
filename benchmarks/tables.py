"""Markdown tables."""


def print_table(caption, header, rows):
    print(f"{caption}\n\n| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def format_ms(seconds):
    milliseconds = seconds * 1000
    return f"{milliseconds:,.{0 if abs(milliseconds) >= 10 else 1 if abs(milliseconds) >= 1 else 2}f}"
