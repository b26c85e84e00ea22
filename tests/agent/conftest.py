import pytest

from forerun import StreamingExecutor


@pytest.fixture
async def executor(mail):
    async with StreamingExecutor(context={"send": mail.send}) as executor:
        yield executor
