"""Three host processes compete for sessions and are killed at seeded points.

FORERUN_KILLS=500 pytest --timeout=0 tests/journal/test_host_kills.py
"""

import asyncio
import json
import multiprocessing
import os
import signal
from collections import defaultdict
from multiprocessing.connection import wait

from forerun import SessionStore
from forerun.journal.history import History
from forerun.journal.records import decode_record
from forerun.session.recorded_runs import build_call_record
from tests.support.durable_host import Host, serve_until_killed

KILL_COUNT = int(os.environ.get("FORERUN_KILLS", "9"))
FIRST_SEED = int(os.environ.get("FORERUN_SEED", "0"))
HOST_COUNT = 3
SESSION_IDS = [f"session-{index}" for index in range(max(4, KILL_COUNT // 25))]
EXPECTED_ERRORS = ("The host process ended", "was not approved", "started before this one was resumed")


def run_hosts(database_url, log_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.durable_host"])
    seeds, hosts = iter(range(FIRST_SEED, FIRST_SEED + KILL_COUNT)), {}
    try:
        while True:
            while len(hosts) < HOST_COUNT and (seed := next(seeds, None)) is not None:
                host = context.Process(target=serve_until_killed, args=(database_url, log_path, SESSION_IDS, seed))
                host.start()
                hosts[host.sentinel] = host
            if not hosts:
                return
            ended_sentinels = wait(list(hosts), timeout=60)
            assert ended_sentinels, "the hosts hang"
            for sentinel in ended_sentinels:
                (host := hosts.pop(sentinel)).join()
                assert host.exitcode == -signal.SIGALRM
    finally:
        for host in hosts.values():
            host.kill()


async def read_outcomes(store, session_id):
    """Return the outcome of each call in the journal, by its effect id."""
    lease, history, checksum = await store.acquire(session_id), History(), 0
    for record in await lease.read_entries():
        entries, checksum = decode_record(record, checksum)
        for entry in entries:
            history.add_entry(entry)
    await lease.release()
    calls = [build_call_record(call) for run in history.programs for call in run.calls]
    assert len({call.args[0] for call in calls}) == len(calls), "the program's catch block repeated a call"
    return {call.args[0]: call.outcome for call in calls if call.name != "read"}


async def test_killed_hosts_repeat_no_effect_and_lose_no_state(database_url, tmp_path):
    log_path, store = tmp_path / "log.jsonl", SessionStore(database_url)
    await asyncio.to_thread(run_hosts, database_url, log_path)
    outcomes, descriptions = {}, {}
    for session_id in SESSION_IDS:
        descriptions[session_id] = await Host(log_path, "final").serve_session(store, session_id, is_final=True)
        outcomes |= await read_outcomes(store, session_id)

    effects, states, errors = defaultdict(list), defaultdict(list), []
    for line in map(json.loads, log_path.read_text().splitlines()):
        if line.get("tool") not in (None, "read"):
            effects[line["effect"]].append(line)
        elif "state" in line:
            states[line["session"], line["run_count"]].append(line["state"])
        errors += line.get("errors", ())

    assert effects
    assert [error for error in errors if not any(expected in error for expected in EXPECTED_ERRORS)] == []
    for effect_id, (first, *repeats) in effects.items():
        assert not repeats or first["tool"] == "notify", f"{effect_id} was repeated"
        assert all(repeat["key"] == first["key"] for repeat in repeats), f"{effect_id} was retried with another key"
        description = {"ok": "done", "unknown": "unknown"}[outcomes[effect_id]]
        assert f'{first["tool"]}("{effect_id}"): {description}' in descriptions[first["session"]]
    assert {effect_id for effect_id, outcome in outcomes.items() if outcome == "ok"} <= set(effects)
    assert len({lines[0]["key"] for lines in effects.values()}) == len(effects), "two calls share a key"
    for key, (original, *restored_states) in states.items():
        assert all(state == original for state in restored_states), f"the state of {key} differs after a restore"
