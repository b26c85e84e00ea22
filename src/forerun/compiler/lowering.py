"""Rules for the TypeScript and JSX syntax that JavaScript does not have."""

import json

from forerun.compiler import generated_names as names
from forerun.compiler.edits import Fragment, join_fragments
from forerun.compiler.translation import Rules, Translation
from forerun.syntax.node_kinds import NodeKind
from forerun.syntax.nodes import Container, JsxElement, JsxText, Named, Node, Scoped, Wrapper, get_bound_names


def _lower_container(translation: Translation, node: Container, contents: list[Fragment]) -> None:
    """An enum or namespace: create the object unless an earlier declaration did, then fill it."""
    identifier, declaration = node.identifier, ""
    if identifier.declaration_kind:
        is_member = node.is_exported and identifier.scope.members is not None
        existing = f"{names.get_members_name(identifier.scope.start)}.{identifier.name}??" if is_member else ""
        declaration = f"{translation.declare_variable(identifier)}{existing}{{}};"
    parameter = names.get_members_name(node.scope.start)
    argument = translation.get_reference(identifier.name, identifier.scope, "read")
    translation.rewrite_node(node, (f"{declaration}(({parameter})=>{{", *contents, f"}})({argument});"))


def _lower_enum(translation: Translation, node: Container) -> None:
    members, next_value = names.get_members_name(node.scope.start), "0"
    contents: list[Fragment] = []
    for member in node.contents:
        key, *initializer = member.children
        assert isinstance(key, Named)
        literal = translation.source.slice(key.start, key.end) if key.kind is NodeKind.LITERAL else json.dumps(key.name)
        contents += (
            f"{names.DEFINE_ENUM_MEMBER}({members},{literal},",
            initializer[0] if initializer else next_value,
            ");",
        )
        next_value = f"{members}[{literal}]+1"
    _lower_container(translation, node, contents)


def _lower_namespace_export(translation: Translation, node: Scoped) -> None:
    name = get_bound_names(node)[0].name
    translation.insert_suffix(node.end, f"{names.get_members_name(node.scope.start)}.{name}={name};")


def _lower_parameter_fields(translation: Translation, node: Node) -> None:
    translation.insert_suffix(node.start, "".join(f"{identifier.name};" for identifier in get_bound_names(node)))


def _lower_parameter_assignments(translation: Translation, node: Node) -> None:
    """`constructor(private a)` assigns at the start of the body, or after `super(...)`."""
    assignments = "".join(f"this.{identifier.name}={identifier.name}," for identifier in get_bound_names(node))
    if node.kind is NodeKind.PARAMETER_ASSIGNMENTS_IN_BODY:
        translation.insert_suffix(node.start + 1, f"{assignments}this;")
    else:
        # This edit is added late, so it replaces the `)` to get inside the suffixes that the call already has.
        translation.insert_prefix(node.start, "(")
        translation.replace_span(node.end - 1, node.end, f"),{assignments}this)")


def _lower_auto_accessor(translation: Translation, node: Wrapper) -> None:
    """`accessor a` becomes a getter, a setter and a private field."""
    key, storage = translation.source.slice(node.argument.start, node.end), names.get_accessor_storage_name(node.start)
    static = "static" if node.kind is NodeKind.STATIC_AUTO_ACCESSOR else ""
    text = f"get {key}(){{return this.{storage}}} {static} set {key}(v){{this.{storage}=v}} {static} {storage}"
    translation.replace_span(node.start, node.end, text)


def _lower_jsx_element(translation: Translation, node: JsxElement) -> None:
    """`<a b="c">d</a>` becomes `factory("a", {b: "c"}, "d")`."""

    def resolve_path(path: str, is_called: bool) -> str:
        first, dot, rest = path.partition(".")
        return translation.get_reference(first, node.scope, "call" if is_called and not dot else "read") + dot + rest

    tag, attributes, *contents = node.children
    fragments: list[Fragment] = [resolve_path(translation.dialect.jsx_factory, is_called=True), "("]
    if not isinstance(tag, Named):
        fragments.append(tag)
    elif tag.name:
        fragments.append(json.dumps(tag.name))
    else:
        fragments.append(resolve_path(translation.dialect.jsx_fragment, is_called=False))
    properties = join_fragments(map(_lower_jsx_attribute, attributes.children))
    fragments += (",{", *properties, "}") if properties else (",null",)
    for child in contents:
        fragments += ",", _lower_jsx_value(child)
    translation.rewrite_node(node, (*fragments, ")"))


def _lower_jsx_attribute(node: Node) -> tuple[Fragment, ...]:
    if not isinstance(node, Named):  # A spread.
        return (node,)
    key = '["__proto__"]' if node.name == "__proto__" else json.dumps(node.name)
    return f"{key}:", _lower_jsx_value(node.children[0]) if node.children else "true"


def _lower_jsx_value(node: Node) -> Fragment:
    return json.dumps(node.text) if isinstance(node, JsxText) else node


RULES: Rules = {
    NodeKind.ERASED: lambda translation, node: translation.replace_span(node.start, node.end, node.replacement),
    NodeKind.INSERTED_SEMICOLON: lambda translation, node: translation.insert_suffix(node.end, ";"),
    NodeKind.INSERTED_PARENTHESES: lambda translation, node: translation.wrap_node(node, "(", ")"),
    NodeKind.ENUM_DECLARATION: _lower_enum,
    NodeKind.NAMESPACE_DECLARATION: lambda translation, node: _lower_container(translation, node, node.contents),
    NodeKind.NAMESPACE_EXPORT: _lower_namespace_export,
    NodeKind.PARAMETER_FIELDS: _lower_parameter_fields,
    NodeKind.PARAMETER_ASSIGNMENTS_IN_BODY: _lower_parameter_assignments,
    NodeKind.PARAMETER_ASSIGNMENTS_AFTER_SUPER: _lower_parameter_assignments,
    NodeKind.AUTO_ACCESSOR: _lower_auto_accessor,
    NodeKind.STATIC_AUTO_ACCESSOR: _lower_auto_accessor,
    NodeKind.JSX_ELEMENT: _lower_jsx_element,
}
