"""The transition tables."""

import pytest

from forerun.session.state import RUN_TRANSITIONS, SOURCE_TRANSITIONS, RunState, RunTrigger, SourceState, StateMachine


def get_reachable_states(transitions, state):
    states = {state}
    while new_states := {target for source in states for target in transitions[source].values()} - states:
        states |= new_states
    return states


def test_every_state_is_reachable():
    assert get_reachable_states(RUN_TRANSITIONS, RunState.QUEUED) == set(RunState)
    assert get_reachable_states(SOURCE_TRANSITIONS, SourceState.STREAMING) == set(SourceState)


@pytest.mark.parametrize("state", RunState)
def test_every_run_state_can_finish(state):
    assert RunState.FINISHED in get_reachable_states(RUN_TRANSITIONS, state)


def test_stopped_run_never_runs_again():
    assert RunState.RUNNING not in get_reachable_states(RUN_TRANSITIONS, RunState.STOPPING)


def test_illegal_trigger_names_trigger_and_state():
    with pytest.raises(RuntimeError, match=r"RunTrigger\.RESUME is not allowed in RunState\.QUEUED"):
        StateMachine(RUN_TRANSITIONS, RunState.QUEUED).fire(RunTrigger.RESUME)
