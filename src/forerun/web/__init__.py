"""ASGI apps that show interfaces in a browser. They need the `web` extra."""

from forerun.extras import require_extra

with require_extra("web"):
    from forerun.web.access import Access
    from forerun.web.chat.app import ChatApp
    from forerun.web.chat.replays import Replay
    from forerun.web.pages import STATIC
    from forerun.web.view_app import ViewApp

__all__ = ["STATIC", "Access", "ChatApp", "Replay", "ViewApp"]
