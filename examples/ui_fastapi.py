"""A live view inside a FastAPI app, with a component of the host's own.

pip install ".[web]" fastapi
python examples/ui_fastapi.py
"""

from collections.abc import Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from forerun import StreamingExecutor
from forerun.testing import paced
from forerun.ui import UI, Component
from forerun.web import ViewApp

# A scripted reply, in place of a model that was given executor.instructions().
REPLY = """
let ratings = {};
mount(() => (
  <Card title="Rate this week's lunches">
    <List>{Object.entries(ratings).map(([dish, stars]) => (
      <ListItem key={dish} title={dish}>
        <Stars value={stars} onRate={async (stars) => ratings = await rateDish(dish, stars)} />
      </ListItem>
    ))}</List>
  </Card>
));
ratings = await listRatings();
"""

ratings = {"Ramen": 4, "Falafel": 3, "Lasagne": 2}


def rate_dish(dish: str, stars: int) -> dict[str, int]:
    """Rate a dish, and return all the ratings."""
    ratings[dish] = stars
    return ratings


stars = Component("Stars", "A rating out of five.", value=int, onRate=Callable[[int], None])
tools = {"listRatings": lambda: ratings, "rateDish": rate_dish}
executor = StreamingExecutor(context=tools, ui=UI(components=[stars]))
view = ViewApp(executor, components=Path(__file__).with_name("ui_components.js"))


@asynccontextmanager
async def lifespan(_app: FastAPI):
    async with executor:
        executor.run(paced(REPLY))
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/view", view)

if __name__ == "__main__":
    print(f"Open http://127.0.0.1:8000/view/?token={view.access.token}")
    uvicorn.run(app, log_level="warning")
