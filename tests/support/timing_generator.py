"""Generates seeded programs whose output depends on the order of tool replies and timers, and on the clock.

They need a tool `work(label, milliseconds)` that returns `label` after that long, or fails if it starts with "!".
"""

import random

_PRELUDE = """
const start = Date.now();
const getElapsedUnits = () => Math.round((Date.now() - start) / UNIT_MS);
const sleep = (label, units) => new Promise((resolve) => setTimeout(resolve, units * UNIT_MS, label));
const call = (label, units) => work(label, units * UNIT_MS);
const log = (value) => { history.push(value); console.log(value + " at " + getElapsedUnits()); };
"""
_UNPREDICTABLE_VALUES = [
    "Math.random()",
    "Date.now()",
    "performance.now()",
    "`${Temporal.Now.instant()}`",
    "new Date().toISOString()",
    "crypto.randomUUID()",
    "crypto.getRandomValues(new Uint16Array(2)).join()",
    "(() => { let count = 0; for (const end = Date.now() + 2; Date.now() < end; ) count++; return count; })()",
    "new Uint8Array(await crypto.subtle.digest('SHA-1', new Uint8Array([Math.random() * 256]))).join()",
    "await call('' + Math.random(), Math.random() * 2)",
]


def generate_timed_statements(seed, *, has_unpredictable_values=False):
    """Return a list of statements. The session must define `UNIT_MS` and the array `history`."""
    choices = random.Random(seed)
    labels = (f"L{index}" for index in range(1000))
    promises = []

    def generate_promise():
        if promises and choices.random() < 0.45:
            return choices.choice(promises)
        return f'{choices.choice(["call", "call", "sleep"])}("{next(labels)}", {choices.randint(1, 7)})'

    statements = [_PRELUDE]
    for index in range(choices.randint(4, 7)):
        name, label, units = f"p{index}", next(labels), choices.randint(1, 3)
        first, second = generate_promise(), generate_promise()
        if index == 0 or choices.random() < 0.35:
            statements.append(f"const {name} = {first};")
            promises.append(name)
            continue
        templates = [
            f"log(await Promise.race([{first}, {second}]));",
            f"log(await Promise.race([{first}, {second}]));",
            f"log(await {first});",
            f"{first}.then(log);",
            f'log(await Promise.race([call("!{label}", {units}), {first}]).catch(() => "failed"));',
            f'for (const end = Date.now() + 2.5 * UNIT_MS; Date.now() < end; ) {{ log(await call("{label}", 1)); }}',
            f'const {name} = setInterval(log, 2 * UNIT_MS, "{label}"); await {first}; clearInterval({name});',
        ]
        statements.append(choices.choice(templates))
        if has_unpredictable_values:
            statements.append(f"log({choices.choice(_UNPREDICTABLE_VALUES)});")
    return statements
