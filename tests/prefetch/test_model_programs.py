"""Prediction follows the code that models write."""

import pytest

from forerun import StreamingExecutor
from tests.support.prediction import SourceFeeder, wait_until_stable
from tests.support.prediction_programs import BODIES, create_context


@pytest.mark.parametrize("name", BODIES)
async def test_every_read_of_an_open_function_starts_before_it_is_complete(name):
    calls = []
    async with StreamingExecutor(context=create_context(calls)) as executor:
        source = SourceFeeder()
        run = executor.run(source)
        await source.write(f"async function main() {{\n{BODIES[name]}\n;", chunk_length=4)
        await wait_until_stable(run)
        predicted_calls = list(calls)
        await source.write("}\nawait main();")
        source.close()
        result = await run.result
    assert (result.error, list(result.notes)) == (None, [])
    assert calls == predicted_calls
    assert {(call.early, call.outcome == "discarded") for call in result.calls} == {(True, False)}
