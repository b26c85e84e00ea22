"""Runs turns from a DBOS queue, in any number of processes that share one database."""

from forerun.extras import require_extra

with require_extra("dbos"):
    from forerun.integrations.dbos.conversation import TurnOutcome
    from forerun.integrations.dbos.turn_queue import TurnQueue

__all__ = ["TurnOutcome", "TurnQueue"]
