"""CSS in any of its forms loads only allowed addresses."""

import pytest
import tinycss2

from forerun.ui.css import check_class_names, check_paint, check_style, check_stylesheet

ORIGINS = ("https://images.example",)

REMOTE_VALUES = [
    "url(https://other.example/a)",
    "URL( 'https://other.example/a' )",
    r"u\72l(https://other.example/a)",
    "url(//other.example/a)",
    "url(/a)",
    "url(https://images.example.other.example/a)",
    "url(https://images.example@other.example/a)",
    "image-set('https://other.example/a' 1x)",
    "-webkit-image-set(var(--address) 1x)",
    "src('https://other.example/a')",
    "0 0 url(https://other.example/a)",
    "var(--x, url(https://other.example/a))",
    "url('https://images.example/a'), url(https://other.example/a)",
]


@pytest.mark.parametrize("value", REMOTE_VALUES)
def test_remote_address_is_refused_in_every_form(value):
    class_value = value.replace("( ", "(").replace(" )", ")").replace(" ", "_")
    for check, css in [
        (check_style, {"background": value}),
        (check_style, {"--x": value}),
        (check_stylesheet, f"p {{ background: {value} }}"),
        (check_stylesheet, f"@media (width > 1px) {{ p {{ &:hover {{ cursor: {value} }} }} }}"),
        (check_class_names, f"p-2 hover:bg-[{class_value}]"),
        (check_class_names, f"[background:{class_value}]!"),
    ]:
        with pytest.raises(ValueError, match="must"):
            check(css, ORIGINS)
    with pytest.raises(ValueError, match="must"):
        check_paint(value)


@pytest.mark.parametrize(
    "stylesheet",
    [
        "@media all { @import 'https://other.example/a.css'; }",
        "@media all { @font-face { font-family: a; src: local(b) } }",
        "@namespace url(https://images.example/a);",
        "p {} } body { display: none }",
        "p { content: 'a\n' }",
        "p { color: " + "(" * 5000 + " }",
    ],
)
def test_global_or_malformed_rule_is_refused(stylesheet):
    with pytest.raises(ValueError, match="must"):
        check_stylesheet(stylesheet, ORIGINS)


@pytest.mark.parametrize(
    "rule",
    [
        "@import 'https://other.example/a.css';",
        r"@\69mport url(https://images.example/a.css);",
        "@font-face { font-family: a; src: local(b) }",
        "@page { margin: 0 }",
    ],
)
def test_rule_for_whole_page_is_dropped(rule):
    assert check_stylesheet(f"{rule} p {{}}", ORIGINS) == "p {}"


def test_stylesheet_is_balanced_and_has_prefixed_ids():
    stylesheet = check_stylesheet(
        "@import url('https://fonts.googleapis.com/css2?family=Inter');"
        "#a { color: #abc; #b & { fill: url(#c) } } @keyframes spin { to { rotate: 1turn",
        (),
    )
    assert (
        stylesheet
        == "#view-a { color: #abc; #view-b & { fill: url(#view-c) } }\n@keyframes spin { to { rotate: 1turn}}"
    )
    assert len(tinycss2.parse_stylesheet(stylesheet + "p {}", skip_whitespace=True)) == 3


@pytest.mark.parametrize("name", ["[body_&]:hidden", "[:root]:p-1", "[div:has(&)]:hidden"])
def test_variant_outside_view_is_refused(name):
    with pytest.raises(ValueError, match="outside the view"):
        check_class_names(name, ())


@pytest.mark.parametrize("name", ["w-[1px]]", "bg-[/*]*/red]", "[color:red;top:0]", "content-['url(//a)']"])
def test_ambiguous_class_is_dropped(name):
    assert check_class_names(f"p-1 {name}", ()) == "p-1"


def test_ordinary_arbitrary_values_are_kept():
    class_names = (
        "w-[calc(100%-2rem)] bg-[#4f46e5]/50 grid-cols-[repeat(auto-fill,minmax(8rem,1fr))] bg-(--brand) "
        "shadow-[0_0_8px_rgba(0,0,0,.3)] [&_svg:not([class*='size-'])]:size-4 data-[state=open]:flex @md:w-[2px] "
        "bg-[url(https://images.example/a_b.png)] before:content-['→'] [&:nth-child(3)]:underline "
        "bg-[radial-gradient(ellipse_at_top,_var(--tw-gradient-stops))]"
    )
    assert check_class_names(class_names, ORIGINS) == class_names


def test_style_is_converted_as_in_react():
    address = "data:image/svg+xml,%3Csvg width='8' transform='rotate(4)'%3E%3C/svg%3E"
    style = {"marginTop": 8, "zIndex": 2, "WebkitMask": f'url("{address}")', ":hover": {}, "color": "red;", "top": None}
    assert check_style(style, ()) == {
        "margin-top": "8px",
        "z-index": "2",
        "-webkit-mask": f'url("{address}")',
        "color": "red",
    }
