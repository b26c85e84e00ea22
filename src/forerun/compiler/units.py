"""The wrapper that makes a translated span a unit: a function that the worker calls with an activation.

A unit reports its completion by a call, not through its promise, so the next one starts with no microtask between them.
"""

import json
from collections.abc import Sequence

from forerun.compiler import generated_names as names
from forerun.compiler.edits import Fragment
from forerun.compiler.translation import Translation
from forerun.protocol.instructions import Unit
from forerun.syntax.nodes import Node

_TYPE, _VALUE = names.COMPLETION_TYPE, names.COMPLETION_VALUE
_HEAD = f'(function({names.ACTIVATION}){{"use strict";var {_TYPE}="return",{_VALUE}'
_BODY_START = ";return(async function(){try{"  # The parenthesis makes V8 compile it at once, not parse it twice.
_CATCH = f'catch({names.ERROR}){{{_TYPE}="throw";{_VALUE}={names.ERROR}}}'
_TAIL = "}" + _CATCH + f"finally{{{names.COMPLETE}({_TYPE},{_VALUE})}}" + "})})"


def build_unit(translation: Translation, span: Node, body: Sequence[Fragment], labels: Sequence[str] = ()) -> Unit:
    """`labels` name the statement in `body`, whose own text does not include them."""
    bindings = "".join(
        f',{binding}={names.CREATE_BINDING}("{name}","{mode}",c=>{binding}=c)'
        for binding, (name, mode) in translation.bindings.items()
    )
    prefix = "".join(f"{label}:" for label in labels)
    suffix = f'\n;{_TYPE}="normal";return'
    # A jump out of the unit lands in a loop around it, whose second iteration means `continue`.
    for label in sorted(translation.exit_labels.difference(labels)):
        flag, report = names.IS_CONTINUING, f"{_VALUE}={json.dumps(label)};return"
        loop = f'for(let {flag}=0;;{flag}++){{if({flag}){{{_TYPE}="continue";{report}}}'
        prefix = (f"{label}:" if label else "") + loop + prefix
        suffix += f'}}{_TYPE}="break";{report}'
    return translation.render_unit(span, (_HEAD + bindings + _BODY_START + prefix, *body, suffix + _TAIL))


def capture_value(*expression: Fragment) -> list[Fragment]:
    """Return the body of a unit whose completion carries the value of `expression`."""
    return [f"{_VALUE}=(0,", *expression, ");"]
