"""Rules for references and declarations: variables from outside a unit become cells."""

import json

from forerun.compiler import generated_names as names
from forerun.compiler.edits import Fragment, join_fragments
from forerun.compiler.translation import WHOLE_PROGRAM, Rules, Translation
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Binary, Definition, Identifier, Import, ImportSpecifier, VariableDeclaration, Wrapper


def get_disposal_wrapper(declaration: VariableDeclaration) -> tuple[str, str]:
    """Return the prefix and suffix that register the value of a `using` declaration with its scope."""
    if not declaration.keyword.endswith("using"):
        return "", ""
    return f"{names.ADD_DISPOSABLE}(", ",true)" if declaration.keyword == "await using" else ",false)"


def _get_property_key(identifier: Identifier) -> str:
    return '["__proto__"]' if identifier.name == "__proto__" else identifier.name


def _translate_identifier(translation: Translation, node: Identifier) -> None:
    if node.declaration_kind == "var" and node.scope.is_outside_functions():
        translation.outer_declarations.append(node)
    storage = translation.get_storage(node.name, node.scope, node.use)
    # `{a = 1}` outside a pattern is left for V8 to reject.
    if not storage or (node.shorthand == "default" and node.use == "read"):
        return
    if node.use == "init" and node.scope.members is None:
        translation.outer_declarations.append(node)
    if node.shorthand:
        translation.replace_span(node.start, node.end, f"{_get_property_key(node)}:{storage}")
    elif node.use != "call":
        translation.replace_span(node.start, node.end, storage)
    elif translation.source.slice(node.end, node.end + 1) == "(":
        # With the parenthesis, so that an error in the call points at the name.
        translation.replace_span(node.start, node.end + 1, f"(0,{storage})(")
    else:
        translation.replace_span(node.start, node.end, f"(0,{storage})")


def _translate_named_evaluation(translation: Translation, node: Wrapper) -> None:
    """`f = () => {}` names the function, and so does a property of an object literal."""
    target = node.argument
    assert isinstance(target, Identifier)
    if translation.get_storage(target.name, target.scope, target.use):
        # Under a computed key V8 would overwrite a class's `static name`.
        translation.wrap_node(node, f"{{{_get_property_key(target)}:", f"}}{json.dumps([target.name])}")


def _translate_variable_declaration(translation: Translation, node: VariableDeclaration) -> None:
    """`let a, {b} = c` becomes `void(a = void 0, {b} = c)`."""
    if not translation.becomes_assignment(node):
        if node.keyword == "import":
            translation.rewrite_node(node, ("const ", *node.children))
        return
    prefix, suffix = get_disposal_wrapper(node)
    assignments: list[tuple[Fragment, ...]] = []
    for declarator in node.children:
        if isinstance(declarator, Identifier):
            keeps_value = node.keyword == "var" or declarator.scope.members is not None
            assignments.append(("0",) if keeps_value else (declarator, "=void 0"))
            continue
        if prefix and isinstance(declarator, Binary):
            translation.wrap_node(declarator.right, prefix, suffix)
        assignments.append((declarator,))
    translation.rewrite_node(node, ("void(", *join_fragments(assignments), ")"))


def _translate_for_binding(translation: Translation, node: VariableDeclaration) -> None:
    """The `var x` of `for (var x of xs)`."""
    if translation.becomes_assignment(node):
        translation.rewrite_node(node, node.children)


def _translate_class_declaration(translation: Translation, node: Definition) -> None:
    if node.identifier.scope.start < translation.start:
        translation.wrap_node(node, translation.declare_variable(node.identifier), ";")


def _translate_default_export(translation: Translation, node: Wrapper) -> None:
    """`default a + b` becomes the initialisation of the constant named `default`."""
    identifier = node.argument
    assert isinstance(identifier, Identifier)
    has_cell = translation.start != WHOLE_PROGRAM and identifier.scope.parent is None
    target = translation.declare_variable(identifier) if has_cell else f"{names.DEFAULT_EXPORT}="
    translation.replace_span(identifier.start, identifier.end, target)


def _translate_import(translation: Translation, node: Import) -> None:
    statements = []
    for specifier in node.children:
        assert isinstance(specifier, ImportSpecifier)
        value = f"{names.STATIC_IMPORT}({node.module},{specifier.imported or 'null'})"
        statements.append(translation.declare_variable(specifier.local) + value)
    translation.replace_span(node.start, node.end, ";".join(statements) or f"{names.STATIC_IMPORT}({node.module},null)")


RULES: Rules = {
    NodeKind.IDENTIFIER: _translate_identifier,
    NodeKind.NAMED_EVALUATION: _translate_named_evaluation,
    NodeKind.VARIABLE_DECLARATION: _translate_variable_declaration,
    NodeKind.FOR_BINDING: _translate_for_binding,
    NodeKind.CLASS_DECLARATION: _translate_class_declaration,
    NodeKind.DEFAULT_EXPORT: _translate_default_export,
    NodeKind.IMPORT_DECLARATION: _translate_import,
    NodeKind.IMPORT_CALLEE: lambda translation, node: translation.replace_span(
        node.start, node.end, names.DYNAMIC_IMPORT
    ),
}
