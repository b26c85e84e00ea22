"""V8 compiles a function on its first call, so the parser must refuse a chain that would overflow its stack there."""

import pytest

from forerun import StreamingExecutor
from forerun.syntax.grammar.compound_statements import MAX_IF_CLAUSES
from forerun.syntax.grammar.operators import MAX_OPERATOR_DEPTH


@pytest.mark.parametrize(
    ("prefix", "link", "suffix", "max_count"),
    [
        ("return x", "+x*x-x", "", MAX_OPERATOR_DEPTH // 2),
        ("return x", "==x", "", MAX_OPERATOR_DEPTH),
        ("return x", "**x", "", MAX_OPERATOR_DEPTH),
        ("", "if(!x);else ", "return 1", MAX_IF_CLAUSES),
    ],
)
async def test_chain_in_function_runs_up_to_the_limit_and_is_refused_past_it(prefix, link, suffix, max_count):
    async with StreamingExecutor() as executor:
        longest, too_long = (f"(x => {{ {prefix}{link * count}{suffix} }})(1)" for count in (max_count, max_count + 1))
        assert (await executor.run(f"const value = {longest};").result).error is None
        assert (await executor.run(too_long).result).error.type == "limit"
        assert await executor.get("value") == 1


async def test_chain_of_one_operator_has_no_limit():
    async with StreamingExecutor() as executor:
        result = await executor.run(f"(x => 0{'+x*x' * (MAX_OPERATOR_DEPTH + 1)})(1)").result
        assert result.value == MAX_OPERATOR_DEPTH + 1
