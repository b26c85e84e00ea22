import pytest

from tests.support.runs import RecordingTool, create_executor

__all__ = ["create_executor"]


@pytest.fixture
def record():
    return RecordingTool()


@pytest.fixture
async def executor(create_executor, record):
    executor = create_executor(context={"record": record})
    await executor.start()
    return executor
