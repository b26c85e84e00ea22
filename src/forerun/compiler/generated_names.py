"""Every name that generated code uses. tests/compiler/test_generated_names.py checks the worker against this table."""

from forerun.reserved_words import GENERATED_PREFIX as PREFIX
from forerun.syntax.nodes import Use

# Globals, which the worker defines.

INTERRUPT_COUNTER = f"{PREFIX}countdown"  # Decremented by every function call and loop iteration.
CHECK_INTERRUPT = f"{PREFIX}interrupt"  # () => void; called when the counter is negative, and resets it.
ENTER_CATCH = f"{PREFIX}enterCatch"  # (error) => void; rethrows if the run is stopping.
DEFINE_ENUM_MEMBER = f"{PREFIX}defineMember"  # (members, key, value) => void
STATIC_IMPORT = f"{PREFIX}import"  # (module, name | null) => value
DYNAMIC_IMPORT = f"{PREFIX}importAsync"  # (module) => Promise

WORKER_GLOBALS = (INTERRUPT_COUNTER, CHECK_INTERRUPT, ENTER_CATCH, DEFINE_ENUM_MEMBER, STATIC_IMPORT, DYNAMIC_IMPORT)

# The unit's parameter, an `Activation` in the worker, and its members.

ACTIVATION = PREFIX
COMPLETE = f"{ACTIVATION}.complete"  # (type, value) => void
CREATE_BINDING = f"{ACTIVATION}.createBinding"  # (name, mode, replace) => LazyBinding
ASSERT_LIVE = f"{ACTIVATION}.assertLive"  # (value) => value; throws if the run has ended.
ADD_DISPOSABLE = f"{ACTIVATION}.addResource"  # (value, isAsync) => value
GET_TEMPLATE_SITE = f"{ACTIVATION}.getTemplateTag"  # (offset) => tag
ARGUMENT = f"{ACTIVATION}.argument"  # A loop's item or iteration state, or a caught error.

ACTIVATION_MEMBERS = (COMPLETE, CREATE_BINDING, ASSERT_LIVE, ADD_DISPOSABLE, GET_TEMPLATE_SITE, ARGUMENT)

REMAINING_ITEMS = "remainingItems"  # In a loop's iteration state: an iterable of the items after the first.

# Local variables of generated code.

COMPLETION_TYPE = f"{PREFIX}type"
COMPLETION_VALUE = f"{PREFIX}value"
ERROR = f"{PREFIX}e"
HAS_RESUMED = f"{PREFIX}hasResumed"
IS_CONTINUING = f"{PREFIX}isContinuing"
BATCH_COUNTER = f"{PREFIX}batch"
DEFAULT_EXPORT = f"{PREFIX}default"

INTERRUPT_CHECK = f"if(--{INTERRUPT_COUNTER}<0){CHECK_INTERRUPT}();"
"""The statement at the start of every function body and loop body."""

BINDING_MODES: dict[Use, str] = {"read": "r", "call": "r", "typeof": "t", "write": "w", "init": "i"}


def get_binding_name(name: str, mode: str) -> str:
    """The local variable through which a unit reaches the outer variable `name`, as its property `v`."""
    return f"{PREFIX}{mode}${name}"


def get_members_name(scope_start: int) -> str:
    """The parameter that holds an enum or a namespace inside its own body."""
    return f"{PREFIX}m{scope_start}"


def get_accessor_storage_name(offset: int) -> str:
    """The private field behind an `accessor` property."""
    return f"#{PREFIX}{offset}"
