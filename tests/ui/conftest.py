from contextlib import AsyncExitStack

import pytest

from forerun import StreamingExecutor
from tests.support.views import ViewDriver


@pytest.fixture
async def create_driver():
    async with AsyncExitStack() as stack:

        async def create(ui=True, **options):
            return ViewDriver(await stack.enter_async_context(StreamingExecutor(ui=ui, **options)))

        yield create


@pytest.fixture
async def driver(create_driver):
    return await create_driver()
