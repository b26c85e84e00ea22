"""Parser events to instructions. worker/interpreter/program.js shows what the worker does with them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from forerun.compiler import await_probes, generated_names, interrupts, loops, lowering, variables
from forerun.compiler.edits import Fragment
from forerun.compiler.entry_points import EntryPointFinder, is_view_function
from forerun.compiler.translation import WHOLE_PROGRAM, Dialect, Translation
from forerun.compiler.units import build_unit, capture_value
from forerun.protocol import instructions
from forerun.protocol.instructions import Instruction, Unit
from forerun.syntax import Parser, ParserEvent
from forerun.syntax.node_kinds import FOR_EACH_KINDS, NodeKind
from forerun.syntax.nodes import Definition, Identifier, Loop, Node, Statement, VariableDeclaration, walk_descendants

if TYPE_CHECKING:
    from forerun.compiler.prediction_ir import PredictionEncoder

_RULES = {**variables.RULES, **lowering.RULES, **interrupts.RULES, **loops.RULES}

MAX_OPEN_LOOPS = 5
"""Each streamed loop compiles its body once more, so a loop inside this many waits for its end. Cost stays linear."""


class Compiler:
    def __init__(self, parser: Parser, dialect: Dialect) -> None:
        self._parser = parser
        self._dialect = dialect
        self._entry_points = EntryPointFinder(parser, dialect)
        self._prediction: PredictionEncoder | None = None
        if dialect.has_prediction:  # Other sessions do not pay for these imports.
            from forerun.compiler import prediction_ir
            from forerun.syntax.open_code import OpenCodeTracker

            self._prediction = prediction_ir.PredictionEncoder(parser.source)
            self._open_code = OpenCodeTracker(parser)
        self._open_statements: list[Statement] = []
        self._unstreamed_statement: Statement | None = None  # A compound statement that becomes one unit.
        self._has_opened_statement = False
        self._instructions: list[Instruction] = []

    def compile_events(self, events: Iterable[ParserEvent]) -> list[Instruction]:
        """A compound statement whose end has already been parsed becomes one unit, like any other statement."""
        for event_type, node in events:
            if self._unstreamed_statement and not (event_type == "finished" and node is self._unstreamed_statement):
                continue
            self._unstreamed_statement = None
            if event_type == "clause":
                self._compile_clause(node)
            elif event_type == "opened" and self._can_stream(node):
                self._compile_header(node)
            elif event_type == "opened":
                self._unstreamed_statement = node
            elif self._open_statements and self._open_statements[-1] is node:
                self._compile_close(self._open_statements.pop())
            else:
                self._compile_statement(node)
        compiled, self._instructions = self._instructions, []
        return compiled

    def compile_open_code(self) -> list[Instruction]:
        """Describe what has changed in the unfinished statement. Call it after `compile_events`."""
        root_index = len(self._open_statements)
        events = self._prediction and self._prediction.encode_events(self._open_code.read_events(root_index))
        return [instructions.OpenCode(events)] if events else []

    def compile_end(self) -> list[Instruction]:
        """Return the instructions that follow the last statement of a complete program."""
        compiled: list[Instruction] = [*self._entry_points.build_instructions()]
        if self._has_opened_statement:  # Otherwise V8 has already seen every statement whole.
            compiled.append(instructions.Validate(self.compile_whole_program()))
        return compiled

    def compile_whole_program(self) -> Unit:
        span = Node(NodeKind.BLOCK, self._parser.program_start, self._parser.source.length)
        translation = self._translate_nodes(WHOLE_PROGRAM, self._parser.rewrite_nodes)
        return translation.render_unit(span, ('(async function(){"use strict";', span, "\n})"))

    @property
    def has_unmounted_jsx(self) -> bool:
        nodes = self._parser.rewrite_nodes
        is_mounted = self._parser.default_export is not None or any(map(is_view_function, nodes))
        return not is_mounted and any(node.kind is NodeKind.JSX_ELEMENT for node in nodes)

    # Instructions

    def _can_stream(self, node: Statement) -> bool:
        if isinstance(node, Loop) and sum(isinstance(outer, Loop) for outer in self._open_statements) >= MAX_OPEN_LOOPS:
            return False
        return node.is_open

    def _compile_statement(self, node: Statement) -> None:
        instruction = instructions.Statement("statement", node.start, node.end, ir=self._encode_ir(node))
        self._flag_unterminated(instruction, node)
        if node.kind is NodeKind.EMPTY_STATEMENT:
            instruction.kind, instruction.is_silent = "empty", not node.children
            self._instructions.append(instruction)
            return
        rewrite_nodes = self._get_rewrite_nodes(node)
        is_expression = node.kind is NodeKind.EXPRESSION_STATEMENT
        if is_expression and rewrite_nodes and rewrite_nodes[-1].kind is NodeKind.INSERTED_SEMICOLON:
            rewrite_nodes.pop()  # The unit's own text ends the statement.
        translation = self._translate_nodes(node.start, rewrite_nodes)
        child = node.children[0] if node.children else None
        is_wrapper = is_expression and self._entry_points.is_uncalled_wrapper(node)
        if (is_expression or node.kind is NodeKind.DECLARATION_STATEMENT) and not (self._open_statements or is_wrapper):
            self._entry_points.add_statement(node)
        if node.kind is NodeKind.DECLARATION_STATEMENT and child and child.kind is NodeKind.FUNCTION_DECLARATION:
            assert isinstance(child, Definition)
            instruction.kind = "hoisted"
            declaration = self._build_declaration(child.identifier)
            declaration.unit = build_unit(translation, node, capture_value(child.value))
            declaration.fingerprint = str(hash(self._parser.source.slice(child.start, child.end)))
            self._instructions += instruction, declaration
            return
        self._instructions += map(self._build_declaration, translation.outer_declarations)
        if is_expression and child and not self._open_statements:
            value = ("await(", child, ")()") if is_wrapper else (child,)
            instruction.kind, instruction.unit = "value", build_unit(translation, node, capture_value(*value))
        else:
            instruction.unit = build_unit(translation, node, [node], node.labels)
        self._instructions.append(instruction)

    def _compile_clause(self, node: Statement) -> None:
        instruction = instructions.Clause(node.kind.value, node.start, node.end, ir=self._encode_ir(node))
        if node.children and node.kind is NodeKind.CATCH_CLAUSE:
            instruction.names = loops.get_variable_kinds(node.children[0])
            instruction.bind = self._compile_binding(node, node.children[0])
        elif node.children:
            instruction.unit = self._compile_header_part(node, node.children[0])
        self._instructions.append(instruction)

    def _compile_header(self, node: Statement) -> None:
        instruction = instructions.OpenBlock(node.kind.value, node.start, node.start, node.labels, node.label)
        instruction.ir = self._encode_ir(node)
        if isinstance(node, Loop) and node.kind in FOR_EACH_KINDS:
            instruction.names = loops.get_header_variables(node.target)
            instruction.bind = self._compile_binding(node, node.target)
            instruction.iterable = self._compile_header_part(node, node.iterable)
            instruction.iterable_text = await_probes.get_short_text(self._parser.source, node.iterable)
            instruction.header_end = node.iterable.end
        elif isinstance(node, Loop) and node.kind is NodeKind.FOR:
            instruction.names = loops.get_header_variables(node.init)
            instruction.init = self._compile_header_part(node, node.init)
            instruction.test = self._compile_header_part(node, node.test)
            instruction.header_end = node.update.end
        elif isinstance(node, Loop) and node.kind is NodeKind.WHILE:
            instruction.test = self._compile_header_part(node, node.test)
            instruction.header_end = node.test.end
        self._has_opened_statement = True
        self._open_statements.append(node)
        self._instructions.append(instruction)

    def _compile_close(self, node: Statement) -> None:
        instruction = instructions.CloseBlock(node.start, node.end)
        if isinstance(node, Loop):
            rewrite_nodes = self._get_rewrite_nodes(node)  # The last is the loop itself.
            translation = self._translate_nodes(node.start, rewrite_nodes[: -1 if loops.is_batchable(node) else None])
            body = loops.build_remaining_iterations(translation, node)
            instruction.remaining_iterations = build_unit(translation, node, body, node.labels)
            instruction.ir = self._encode_ir(node)
            self._flag_unterminated(instruction, node)
        self._instructions.append(instruction)

    def _build_declaration(self, identifier: Identifier) -> instructions.Declare:
        kind = str(identifier.declaration_kind)
        scope = -1 if kind == "var" else identifier.scope.start
        location = self._parser.source.get_location(identifier.start)
        return instructions.Declare(identifier.name, kind, scope, identifier.start, *location)

    def _flag_unterminated(self, instruction: instructions.Statement | instructions.CloseBlock, node: Node) -> None:
        offset = self._parser.unterminated_offset
        if offset is not None and node.end >= offset:
            instruction.is_unterminated = True
            instruction.has_assignment = any(inner.kind is NodeKind.ASSIGNMENT for inner in walk_descendants(node))

    def _encode_ir(self, node: Statement) -> object:
        return self._prediction.encode_node(node) if self._prediction else None

    # Units

    def _get_rewrite_nodes(self, node: Statement) -> list[Node]:
        return self._parser.rewrite_nodes[node.rewrite_start : node.rewrite_end]

    def _translate_nodes(self, start: int, rewrite_nodes: Iterable[Node]) -> Translation:
        translation = Translation(self._parser.source, self._dialect, start)
        probes = await_probes.RULES if self._prediction and start != WHOLE_PROGRAM else {}
        for node in rewrite_nodes:
            if rule := _RULES.get(node.kind):
                rule(translation, node)
            if probes and (rule := probes.get(node.kind)):
                rule(translation, node)
        return translation

    def _compile_header_part(self, node: Statement, part: Node, body: Sequence[Fragment] = ()) -> Unit | None:
        """Compile one expression or declaration in the header of `node`."""
        if part.kind is NodeKind.ELISION:
            return None
        nodes = [
            inner for inner in self._get_rewrite_nodes(node) if part.start <= inner.start and inner.end <= part.end
        ]
        translation = self._translate_nodes(part.start, nodes)
        hoisted = [identifier for identifier in translation.outer_declarations if identifier.declaration_kind == "var"]
        self._instructions += map(self._build_declaration, hoisted)
        if isinstance(part, VariableDeclaration) and not translation.becomes_assignment(part):
            body = (part, ";")  # `const {} = a` declares nothing.
        return build_unit(translation, part, body or capture_value(part))

    def _compile_binding(self, node: Statement, target: Node) -> Unit | None:
        """Compile the assignment of a loop's item, or of a caught error, to `target`."""
        prefix = suffix = ""
        if isinstance(target, VariableDeclaration):
            (prefix, suffix), target = variables.get_disposal_wrapper(target), target.children[0]
        return self._compile_header_part(node, target, ("(", target, f"={prefix}{generated_names.ARGUMENT}{suffix});"))
