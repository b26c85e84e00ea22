"""Rules that let a run be stopped: functions check for an interrupt, and no `catch` or `finally` can suppress one."""

from forerun.compiler import generated_names as names
from forerun.compiler.translation import Rules, Translation
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Await, Identifier, Scoped


def _get_catch_prologue(node: Scoped, error: str = "") -> str:
    """It rethrows if the run has stopped, and removes generated names from the error's message."""
    liveness_check = f"{names.ASSERT_LIVE}();" if node.scope.is_outside_functions() else ""
    return f"{liveness_check}{names.ENTER_CATCH}({error});"


def _translate_function_body(translation: Translation, node: Scoped) -> None:
    translation.insert_suffix(node.start + 1, names.INTERRUPT_CHECK)


def _translate_expression_body(translation: Translation, node: Scoped) -> None:
    translation.wrap_node(node, "{" + names.INTERRUPT_CHECK + "return(", ")}")


def _translate_catch_handler(translation: Translation, node: Scoped) -> None:
    *parameters, block = node.children
    if not parameters:
        translation.wrap_node(block, "{" + _get_catch_prologue(node), "}")
    elif isinstance(parameters[0], Identifier):
        translation.wrap_node(block, "{" + _get_catch_prologue(node, parameters[0].name), "}")
    else:
        head = f"catch({names.ERROR}){{{_get_catch_prologue(node, names.ERROR)}let "
        translation.rewrite_node(node, (head, parameters[0], f"={names.ERROR};", block, "}"))


def _translate_finally_block(translation: Translation, node: Scoped) -> None:
    translation.wrap_node(node, "{" + _get_catch_prologue(node), "}")


def _translate_await(translation: Translation, node: Await) -> None:
    if node.scope.is_outside_functions():  # A later run could settle the promise, and must not resume this statement.
        translation.wrap_node(node, f"{names.ASSERT_LIVE}(", ")")


RULES: Rules = {
    NodeKind.FUNCTION_BODY: _translate_function_body,
    NodeKind.EXPRESSION_BODY: _translate_expression_body,
    NodeKind.CATCH_HANDLER: _translate_catch_handler,
    NodeKind.FINALLY_BLOCK: _translate_finally_block,
    NodeKind.AWAIT: _translate_await,
}
