"""Generates seeded programs of nested control flow, closures, promises and timers, which log everything they do."""

import random

PRELUDE = """
function log(label, value) { console.log(label + ":" + typeof value + ":" + (value?.message ?? value)); return value; }
function delay(label, ms) { return new Promise((resolve) => setTimeout(() => resolve(log(label, ms)), ms)); }
function createIterable(label, count, key = Symbol.iterator) {
  let index = 0;
  const next = () => ({ done: log(label + " next", index) >= count, value: index++ });
  return { [key]: () => ({ next, return: () => (log(label + " return", index), {}) }) };
}
function createResource(label, key = Symbol.dispose, throws = false) {
  return { [key]() { log(label, "disposed"); if (throws) throw new Error(label); } };
}
async function* generate(label) { try { yield 0; yield await 1; } finally { log(label, "closed"); } }
function queueMicrotasks(label) {
  [1, 2, 3].reduce((promise, n) => promise.then(() => log(label, n)), Promise.resolve());
}
"""


class ProgramGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.prefix = f"v{seed}_"
        self.name_count = 0
        self.remaining_statement_count = self.random.randint(5, 30)
        self.terminator = self.random.choice([";", ";", ";\n", "\n"])

    def generate_program(self):
        closures = self.create_name()
        body = self.generate_statements([], [], depth=0, closures=closures)
        call_closures = f"for (const f of {closures}) try {{ log('closure', f()); }} catch {{}}"
        return f"const {closures} = [];\n{body}\n;{call_closures}\nvoid 0;"

    def create_name(self):
        self.name_count += 1
        return f"{self.prefix}{self.name_count}"

    def create_label(self):
        self.name_count += 1
        return f'"L{self.name_count}"'

    def generate_value(self, names):
        simple = self.random.choice([*names, *names, "0", "1", "2"])
        return self.random.choice(
            [simple, simple, f"log({self.create_label()}, {simple})", f"await {simple}", f"({simple} + 1) % 3"]
        )

    def generate_condition(self, names):
        return f"log({self.create_label()}, {self.generate_value(names)}) {self.random.choice(['<', '>', '==='])} 1"

    def generate_statements(self, names, targets, depth, closures, in_case=False):
        names = list(names)
        count = self.random.randint(2, 6) if depth == 0 else self.random.randint(0, 3)
        return " ".join(self.generate_statement(names, targets, depth, closures, in_case) for _ in range(count))

    def generate_statement(self, names, targets, depth, closures, in_case=False):
        self.remaining_statement_count -= 1
        sample = self.random.random()
        if sample < 0.45 and self.remaining_statement_count > 0 and depth < 4:
            return self.generate_compound_statement(names, targets, depth + 1, closures)
        if sample < 0.65:
            return self.generate_declaration(names, closures, in_case)
        return self.generate_simple_statement(names, targets, depth, closures)

    def generate_declaration(self, names, closures, in_case):
        name, label, value, end = self.create_name(), self.create_label(), self.generate_value(names), self.terminator
        choices = [
            f"let {name} = {value}{end}",
            f"var {name} = {value}{end}",
            f"const {{ a: {name} = {value} }} = {{}}{end}",
            f"{closures}.push(() => {name}); let {name} = {value}{end}",
            f"const {name} = {name}f(); function {name}f() {{ return log({label}, 1); }}",
            f"try {{ {name}; }} catch (e) {{ log({label}, e); }} let {name} = 2{end}",
            f"log({label}, {name}); var {name} = 1{end}",
        ]
        if not in_case and self.random.random() < 0.25:
            throws = self.random.choice(["false", "false", "true"])
            return self.random.choice(
                [
                    f"using {name} = createResource({label}, Symbol.dispose, {throws});",
                    f"await using {name} = createResource({label}, Symbol.asyncDispose, {throws});",
                    f"await using {name} = createResource({label});",
                    f"await using {name} = null;",
                ]
            )
        names.append(name)
        return self.random.choice(choices)

    def generate_simple_statement(self, names, targets, depth, closures):
        label, value = self.create_label(), self.generate_value(names)
        name = self.random.choice(names or ["0"])
        choices = [
            f"log({label}, {value})",
            f"log({label}, {value})",
            f"queueMicrotasks({label})",
            f"queueMicrotasks({label})",
            f"{closures}.push(() => {name})",
            f"delay({label}, {self.random.randint(0, 3)})",
            f"await delay({label}, {self.random.randint(0, 2)})",
            f"void (async () => {{ await 0; log({label}, {name}); }})()",
            "await null",
        ]
        if names:
            choices.append(f"{name}++")
        if depth and self.random.random() < 0.5:
            exits = [*targets, *targets, f"throw new Error({label})", f"return log({label}, {value})"]
            choices = [self.random.choice(exits), f"if ({self.generate_condition(names)}) {self.random.choice(exits)}"]
        return self.random.choice(choices) + self.terminator

    def generate_compound_statement(self, names, targets, depth, closures):
        name, label, statement_label = self.create_name(), self.create_label(), self.create_name()

        def generate_block(extra_names=(), jumps=()):
            inner = [*names, *extra_names]
            shadow = ""
            if inner and self.random.random() < 0.1:  # A closure names what its block declares delay.
                shadowed = self.random.choice(inner)
                shadow = f"{closures}.push(() => {shadowed}); let {shadowed} = 2; "
            return "{ " + shadow + self.generate_statements(inner, [*targets, *jumps], depth, closures) + " }"

        def generate_body(extra_names=(), jumps=()):
            if self.random.random() < 0.8:
                return generate_block(extra_names, jumps)
            return self.generate_simple_statement([*names, *extra_names], [*targets, *jumps], depth, closures)

        def generate_loop(header, extra_names=(), tail=""):
            jumps = ["break", "continue", f"break {statement_label}", f"continue {statement_label}"]
            if self.random.random() < 0.5:
                return f"{header} {generate_body(extra_names, jumps[:2])}{tail}"
            return f"{statement_label}: {header} {generate_body(extra_names, jumps)}{tail}"

        def generate_switch():
            clause_headers = [f"case {self.generate_value(names)}:" for _ in range(self.random.randint(0, 3))]
            if self.random.random() < 0.7:
                clause_headers.insert(self.random.randint(0, len(clause_headers)), "default:")
            cases = [
                f"{h} {self.generate_statements(names, [*targets, 'break'], depth, closures, True)}"
                for h in clause_headers
            ]
            return f"switch ({self.generate_value(names)}) {{ {' '.join(cases)} }}"

        def generate_try():
            handler = self.random.choice([f"catch ({name}) ", "catch ", f"catch ({{ message: {name} }}) ", ""])
            final = f" finally {generate_block()}" if not handler or self.random.random() < 0.5 else ""
            caught = (
                handler and handler + "{ " + f"log({label}, {name}); " * (name in handler) + generate_block() + " }"
            )
            return f"try {generate_block()} {caught}{final}"

        count = self.random.choice([0, 1, 2, 3, 3, 20 if depth == 1 else 2])
        keyword = self.random.choice(["let", "const", "var"])
        counter = f"log({label}, {name}++) < {count}"
        generators = [
            generate_block,
            lambda: f"{statement_label}: {generate_block(jumps=[f'break {statement_label}'])}",
            lambda: f"if ({self.generate_condition(names)}) {generate_body()}",
            lambda: (
                f"if ({self.generate_condition(names)}) {generate_block()} "
                f"else if ({self.generate_condition(names)}) {generate_block()} else {generate_body()}"
            ),
            generate_switch,
            generate_try,
            generate_try,
            lambda: f"let {name} = 0; " + generate_loop(f"while ({counter})"),
            lambda: f"let {name} = 0; " + generate_loop("do", tail=f" while ({counter});"),
            lambda: generate_loop(
                f"for (let {name} = 0; log({label}, {name}) < {count}; log({label}, {name}++))", [name]
            ),
            lambda: generate_loop(
                f"for (let {name} = 0, g = {closures}.push(() => {name}); {name} < {count}; {name}++)", [name]
            ),
            lambda: generate_loop(f"for (var {name} = 0; await {name} < {count}; {name}++)", [name]),
            lambda: generate_loop(f"for ({keyword} {name} of createIterable({label}, {count}))", [name]),
            lambda: generate_loop(f"for ({keyword} [{name}] of await [[0], [1], [2]])", [name]),
            lambda: generate_loop(f"for ({keyword} {name} in [1, 2])", [name]),
            lambda: generate_loop(f"for (using {name} of [createResource({label}), createResource({label})])"),
            lambda: generate_loop(f"for await ({keyword} {name} of createIterable({label}, {count}))", [name]),
            lambda: generate_loop(
                f"for await ({keyword} {name} of createIterable({label}, {count}, Symbol.asyncIterator))", [name]
            ),
            lambda: generate_loop(f"for await ({keyword} {name} of generate({label}))", [name]),
        ]
        return self.random.choice(generators)()
