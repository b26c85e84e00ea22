"""Loops: their interrupt checks, their jumps, and the iterations that follow a streamed first one."""

from forerun.compiler import await_probes
from forerun.compiler import generated_names as names
from forerun.compiler.edits import Fragment
from forerun.compiler.translation import WHOLE_PROGRAM, Rules, Translation
from forerun.syntax.node_kinds import FOR_EACH_KINDS, LOOP_KINDS, NodeKind
from forerun.syntax.nodes import (
    Loop,
    Node,
    Statement,
    TaggedTemplate,
    VariableDeclaration,
    get_bound_names,
    walk_descendants,
)

_BATCH_SIZE = 8  # Small, so that a loop around a slow built-in still reaches its check in time.
_UNBATCHABLE_KINDS = LOOP_KINDS | {
    NodeKind.FUNCTION,
    NodeKind.CLASS,
    NodeKind.AWAIT,
    NodeKind.YIELD,
    NodeKind.ENUM_DECLARATION,
    NodeKind.NAMESPACE_DECLARATION,
}


def get_variable_kinds(pattern: Node) -> dict[str, str]:
    return {identifier.name: str(identifier.declaration_kind) for identifier in get_bound_names(pattern)}


def get_header_variables(init: Node) -> dict[str, str]:
    """Return the kind of each variable in the loop's own scope."""
    return get_variable_kinds(init) if isinstance(init, VariableDeclaration) and init.keyword != "var" else {}


def is_batchable(loop: Loop) -> bool:
    """Whether this is an innermost loop in which nothing could tell one iteration's variables from the next's."""
    is_plain = loop.kind in (NodeKind.FOR, NodeKind.WHILE) and not loop.labels
    return is_plain and not any(node.kind in _UNBATCHABLE_KINDS for node in walk_descendants(loop))


def build_remaining_iterations(translation: Translation, loop: Loop) -> list[Fragment]:
    """One ordinary loop that continues after the streamed iteration. A batchable loop must not be translated yet."""
    if loop.kind in FOR_EACH_KINDS:
        keyword = "for await(" if loop.kind is NodeKind.FOR_AWAIT else "for("
        state = await_probes.track_iteration_state(translation, loop, names.ARGUMENT)
        return [keyword, loop.target, f" of {state}.{names.REMAINING_ITEMS})", loop.body]
    if loop.kind is not NodeKind.FOR:
        return _build_batched_loop(loop, []) if is_batchable(loop) else ["while(", loop.test, ")", loop.body]
    variables = get_header_variables(loop.init)
    copies = ",".join(f"{name}={translation.get_cell(name, 'read')}" for name in variables)
    copies = copies and ("let " if "let" in variables.values() else "const ") + copies
    if is_batchable(loop):
        return _build_batched_loop(loop, [copies, *_wrap_optional(loop.update, ";(", ")")])
    # The first iteration here stands for the streamed one: it goes straight to the update.
    return [
        f"for({copies};",
        *_wrap_optional(loop.test, f"!{names.HAS_RESUMED}||(", ")"),
        ";",
        *_wrap_optional(loop.update),
        f"){{var {names.HAS_RESUMED};if(!{names.HAS_RESUMED}){{{names.HAS_RESUMED}=true;continue}}",
        loop.body,
        "}",
    ]


def _build_batched_loop(loop: Loop, prologue: list[Fragment]) -> list[Fragment]:
    """Check for an interrupt between batches of iterations. In the loop, even an untaken call slows it fourfold."""
    counter = names.BATCH_COUNTER
    return [
        "{",
        *prologue,
        f";for(let {counter}=-1;{counter}<0;){{",
        f"if(({names.INTERRUPT_COUNTER}-={_BATCH_SIZE})<0){names.CHECK_INTERRUPT}();{counter}={_BATCH_SIZE};",
        f"for(;--{counter}>=0",
        *_wrap_optional(loop.test, "&&(", ")"),
        ";",
        *(_wrap_optional(loop.update) if loop.kind is NodeKind.FOR else ()),
        ")",
        loop.body,
        "}}",
    ]


def _wrap_optional(node: Node, prefix: str = "", suffix: str = "") -> list[Fragment]:
    return [] if node.kind is NodeKind.ELISION else [prefix, node, suffix]


def _translate_loop(translation: Translation, loop: Loop) -> None:
    if not is_batchable(loop):
        translation.wrap_node(loop.body, "{" + names.INTERRUPT_CHECK, "}")
        return
    prologue: list[Fragment] = []
    if loop.kind is NodeKind.FOR:
        prologue = [loop.init] if isinstance(loop.init, VariableDeclaration) else _wrap_optional(loop.init, "(", ")")
    translation.rewrite_node(loop, _build_batched_loop(loop, prologue))


def _translate_jump(translation: Translation, node: Statement) -> None:
    if node.jump_target and node.jump_target.start < translation.start:
        translation.exit_labels.add(node.label)


def _translate_tagged_template(translation: Translation, node: TaggedTemplate) -> None:
    """A tag gets the same strings object in every iteration, though the first is compiled apart from the others."""
    if translation.start != WHOLE_PROGRAM:
        translation.wrap_node(node.template, f"(...{names.GET_TEMPLATE_SITE}({node.template.start})", ")")
        translation.wrap_node(node, "(", ")")  # For `new tag`a``.


RULES: Rules = {
    **dict.fromkeys(LOOP_KINDS, _translate_loop),
    NodeKind.BREAK: _translate_jump,
    NodeKind.CONTINUE: _translate_jump,
    NodeKind.TAGGED_TEMPLATE: _translate_tagged_template,
}
