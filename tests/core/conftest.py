import pytest


@pytest.fixture
async def executor(create_executor, record):
    executor = create_executor(context={"record": record})
    await executor.start()
    return executor
