"""For prediction: each `await` tells the worker where it is suspended and how to read the variables around it, and
each function carries the key of its IR.
"""

import json
import zlib

from forerun.compiler.translation import Rules, Translation
from forerun.syntax import Source
from forerun.syntax.node_kinds import LOOP_KINDS, NodeKind
from forerun.syntax.nodes import Await, Loop, Node, Scoped
from forerun.syntax.scopes import Scope


def get_function_key(source: Source, body: Scoped) -> str:
    """Return the key that links a compiled function to its IR. Equal keys mean equal text at an equal offset."""
    assert body.scope.parent
    start = body.scope.parent.start
    return f"{start}_{zlib.crc32(source.slice(start, body.end).encode(errors='surrogatepass')):x}"


def _has_accessor(scope: Scope, offset: int) -> bool:
    return scope.body_start is not None and scope.body_start <= offset


def _find_accessor(translation: Translation, scope: Scope | None, offset: int) -> str:
    """Return the nearest scope accessor at or around `scope`. Outside the span the worker holds the variables."""
    while scope and scope.start >= translation.start:
        if _has_accessor(scope, offset):
            return f"$fr$read{scope.start}{scope.kind}"
        scope = scope.parent
    return "$fr$readNothing"


def _declare_accessor(translation: Translation, scope: Scope, extra_case: str = "") -> str:
    """It also covers the scopes that cannot hold a declaration, such as a function's parameters."""
    cases, covered = [extra_case], scope
    while True:
        cases += [f'case"{covered.start}:{name}":return {name};' for name in covered.names]
        parent = covered.parent
        if not parent or _has_accessor(parent, scope.start) or parent.start < translation.start:
            break
        covered = parent
    outer = _find_accessor(translation, covered.parent, scope.start)
    return f"const $fr$read{scope.start}{scope.kind}=$fr$k=>{{switch($fr$k){{{''.join(cases)}}}return {outer}($fr$k)}};"


def _probe_block(translation: Translation, node: Scoped) -> None:
    if node.scope.has_await:
        translation.insert_suffix(node.start + 1, _declare_accessor(translation, node.scope))


def _get_function_marker(translation: Translation, body: Scoped) -> str:
    """The worker finds a function's IR through this comment at the end of its text."""
    return f"/*$fr$f{get_function_key(translation.source, body)}*/"


def _probe_function_body(translation: Translation, node: Scoped) -> None:
    _probe_block(translation, node)
    translation.insert_prefix(node.end - 1, _get_function_marker(translation, node))


def _probe_expression_body(translation: Translation, node: Scoped) -> None:
    accessor = _declare_accessor(translation, node.scope) if node.scope.has_await else ""
    translation.wrap_node(node, "{" + accessor, _get_function_marker(translation, node) + "}")


def _probe_loop(translation: Translation, loop: Loop) -> None:
    if loop.kind in (NodeKind.WHILE, NodeKind.DO_WHILE) or not loop.scope.has_await:
        return
    increment = extra_case = ""
    if loop.kind is NodeKind.FOR_OF:
        state, text = _get_state_name(loop), json.dumps(get_short_text(translation.source, loop.iterable))
        translation.wrap_node(loop.iterable, f"({state}=$fr$trackIteration(", f",{text})).items")
        increment, extra_case = f"var {state};{state}.index++;", f'case"{loop.start}":return {state};'
    translation.wrap_node(loop.body, "{" + increment + _declare_accessor(translation, loop.scope, extra_case), "}")


def _get_state_name(loop: Loop) -> str:
    """The variable that holds a `for...of` loop's items and index."""
    return f"$fr$iteration{loop.start}"


def track_iteration_state(translation: Translation, loop: Loop, state: str) -> str:
    """Return the expression `state`, stored where the loop's probe reads it if the loop has one."""
    has_probe = loop.kind is NodeKind.FOR_OF and translation.dialect.has_prediction and loop.scope.has_await
    return f"({_get_state_name(loop)}={state})" if has_probe else state


def get_short_text(source: Source, node: Node) -> str:
    """Return how an error message quotes an expression."""
    return source.slice(node.start, min(node.end, node.start + 80))


def _probe_await(translation: Translation, node: Await) -> None:
    accessor = _find_accessor(translation, node.scope, node.start)
    translation.wrap_node(node.argument, f"$fr$.watch({node.start},{accessor},", ")")


RULES: Rules = {
    NodeKind.BLOCK: _probe_block,
    NodeKind.FUNCTION_BODY: _probe_function_body,
    NodeKind.EXPRESSION_BODY: _probe_expression_body,
    NodeKind.AWAIT: _probe_await,
    **dict.fromkeys(LOOP_KINDS, _probe_loop),
}
