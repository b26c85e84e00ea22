"""The kinds of syntax tree nodes. Each comment names the class in nodes.py, where that is not `Node`."""

from enum import StrEnum


class NodeKind(StrEnum):
    # Leaves
    IDENTIFIER = "identifier"  # Identifier
    LITERAL = "literal"  # A string, a number, `true`, `false` or `null`; a `PropertyKey` where it is a key.
    PROPERTY_NAME = "property name"  # PropertyKey
    REGULAR_EXPRESSION = "regular expression"
    THIS = "this"
    SUPER = "super"
    NEW_TARGET = "new.target"
    PRIVATE_NAME = "private name"  # The `#a` of `#a in b`.
    IMPORT_CALLEE = "import callee"  # The `import` of `import("m")`.
    ELISION = "elision"  # A hole in an array, or an omitted part of a `for` header.

    # Expressions and patterns
    ARRAY = "array"
    OBJECT = "object"
    PROPERTY = "property"  # Property
    COMPUTED_KEY = "computed key"  # Wrapper
    SPREAD = "spread"  # Wrapper; also a rest element.
    PARENTHESIZED = "parenthesized"  # Wrapper; also `a as T`, `a!`, `a<T>` and `<T>a`.
    OPTIONAL_CHAIN = "optional chain"  # Wrapper: the `a?.` of `a?.b` or `a?.()`.
    TEMPLATE = "template"  # The children are the substitutions.
    TAGGED_TEMPLATE = "tagged template"  # TaggedTemplate
    SEQUENCE = "sequence"
    MEMBER = "member"  # Member
    CALL = "call"  # Call
    NEW = "new"  # Call
    UNARY = "unary"  # Unary
    UPDATE = "update"  # Unary
    AWAIT = "await"  # Await
    YIELD = "yield"
    BINARY = "binary"  # Binary; also `&&`, `||` and `??`.
    ASSIGNMENT = "assignment"  # Binary; also a declarator with an initialiser, and a default value.
    CONDITIONAL = "conditional"  # Conditional
    FUNCTION = "function"  # Function
    FUNCTION_BODY = "function body"  # Scoped; the children are statements.
    EXPRESSION_BODY = "expression body"  # Scoped; the child is the value of `() => value`.
    CLASS = "class"  # Named; its members are not recorded.

    # JSX
    JSX_ELEMENT = "jsx element"  # JsxElement
    JSX_TAG_NAME = "jsx tag name"  # Named: `div`, or "" for a fragment.
    JSX_ATTRIBUTES = "jsx attributes"  # The children are JSX_ATTRIBUTE and SPREAD nodes.
    JSX_ATTRIBUTE = "jsx attribute"  # Named; the child, if there is one, is the value.
    JSX_TEXT = "jsx text"  # JsxText; also a quoted attribute value.

    # Declarations
    VARIABLE_DECLARATION = "variable declaration"  # VariableDeclaration
    FOR_BINDING = "for binding"  # VariableDeclaration: the `const a` of `for (const a of b)`.
    FUNCTION_DECLARATION = "function declaration"  # Definition
    CLASS_DECLARATION = "class declaration"  # Definition
    ENUM_DECLARATION = "enum declaration"  # Container; the contents are PROPERTY nodes.
    NAMESPACE_DECLARATION = "namespace declaration"  # Container; the contents are statements.
    NAMESPACE_BODY = "namespace body"  # Scoped
    IMPORT_DECLARATION = "import declaration"  # Import
    IMPORT_SPECIFIER = "import specifier"  # ImportSpecifier

    # Statements and clauses, all of class Statement. A comment lists the children.
    EXPRESSION_STATEMENT = "expression statement"  # expression
    DECLARATION_STATEMENT = "declaration statement"  # declaration
    EMPTY_STATEMENT = "empty"  # the erased declaration, if it was one
    RETURN = "return"  # argument, if any
    THROW = "throw"  # argument
    BREAK = "break"
    CONTINUE = "continue"
    BLOCK = "block"  # statements
    LABELED = "label"  # statement
    IF = "if"  # IF_CLAUSE, statement, repeated for each `else if`; then ELSE_CLAUSE, statement
    SWITCH = "switch"  # DISCRIMINANT_CLAUSE, CASE_BLOCK_CLAUSE, then CASE_CLAUSE, DEFAULT_CLAUSE and statements
    TRY = "try"  # block; CATCH_CLAUSE, block; FINALLY_CLAUSE, block
    WHILE = "while"  # test, body (Loop)
    DO_WHILE = "do"  # body, test (Loop)
    FOR = "for"  # init, test, update, body (Loop)
    FOR_OF = "for of"  # target, iterable, body (Loop)
    FOR_IN = "for in"  # target, iterable, body (Loop)
    FOR_AWAIT = "for await"  # target, iterable, body (Loop)
    IF_CLAUSE = "when"  # test
    ELSE_CLAUSE = "else"
    DISCRIMINANT_CLAUSE = "subject"  # discriminant
    CASE_BLOCK_CLAUSE = "cases"  # The `{` of a `switch`, where its scope starts.
    CASE_CLAUSE = "case"  # test
    DEFAULT_CLAUSE = "default"
    CATCH_CLAUSE = "catch"  # parameter, if any
    FINALLY_CLAUSE = "finally"

    # Spans that the compiler must rewrite. They occur in `Parser.rewrite_nodes`, and except for ERASED only there.
    ERASED = "erased"  # Erasure
    INSERTED_SEMICOLON = "inserted semicolon"
    INSERTED_PARENTHESES = "inserted parentheses"
    NAMED_EVALUATION = "named evaluation"  # Wrapper: the span is an anonymous function, the child its variable.
    CATCH_HANDLER = "catch handler"  # Scoped; the children are the parameter, if any, and the block.
    FINALLY_BLOCK = "finally block"  # Scoped
    NAMESPACE_EXPORT = "namespace export"  # Scoped; the child is the exported identifier.
    DEFAULT_EXPORT = "default export"  # Wrapper: the span is an anonymous value, the child its variable.
    PARAMETER_FIELDS = "parameter fields"  # The children, here and in the next two, are parameter properties.
    PARAMETER_ASSIGNMENTS_IN_BODY = "parameter assignments in body"
    PARAMETER_ASSIGNMENTS_AFTER_SUPER = "parameter assignments after super"
    AUTO_ACCESSOR = "auto accessor"  # Wrapper around the key.
    STATIC_AUTO_ACCESSOR = "static auto accessor"  # Wrapper around the key.

    # On the parser's stack of open nodes only: what is parsed above it is not reported as open code.
    OPAQUE = "opaque"


FOR_EACH_KINDS = frozenset((NodeKind.FOR_OF, NodeKind.FOR_IN, NodeKind.FOR_AWAIT))
LOOP_KINDS = FOR_EACH_KINDS | {NodeKind.WHILE, NodeKind.DO_WHILE, NodeKind.FOR}
