"""The base of ViewApp and ChatApp: one page, its bundles and its socket, behind the same access checks."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from forerun.web.access import Access
from forerun.web.channel import CloseCode

STATIC = Path(__file__).with_name("static")
"""The directory of the bundled renderer: ES modules and style sheets."""

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"
)
_PAGE_HEADERS = {
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # a link's host name could carry data out without a click
    "Cross-Origin-Opener-Policy": "same-origin",
}
# Starlette asks `mimetypes`, which on Windows may say text/plain, and browsers refuse a module of that type.
_MEDIA_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}


class _BundleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Content-Type"] = _MEDIA_TYPES.get(Path(path).suffix, "text/plain; charset=utf-8")
        response.headers["Cache-Control"] = "no-cache"  # revalidate, so that an upgrade takes effect
        return response


class PageApp(ABC):
    def __init__(self, access: Access | None, components: str | PathLike[str] | None) -> None:
        self.access = access or Access()
        self._components = "export default {};" if components is None else Path(components).read_text("utf-8")
        routes = [
            Route("/", self._handle_page_request),
            Route("/components.js", self._serve_components),
            WebSocketRoute("/socket", self._handle_socket),
            Mount("/static", _BundleFiles(directory=STATIC)),
        ]
        self._router = ExceptionMiddleware(Router(routes))  # turns a missing file into a 404

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self.access.get_host_refusal(Request(scope)) if scope["type"] == "http" else None
        await (PlainTextResponse(refusal, 403) if refusal else self._router)(scope, receive, send)

    @abstractmethod
    async def _serve_page(self, request: Request) -> Response: ...

    @abstractmethod
    async def _serve_socket(self, socket: WebSocket) -> None: ...

    async def _handle_page_request(self, request: Request) -> Response:
        refusal = self.access.get_refusal(request)
        return PlainTextResponse(refusal, 403) if refusal else await self._serve_page(request)

    async def _handle_socket(self, socket: WebSocket) -> None:
        await socket.accept()  # otherwise the page cannot read the reason
        refusal = self.access.get_refusal(socket)
        await (socket.close(CloseCode.REFUSED, refusal) if refusal else self._serve_socket(socket))

    async def _serve_components(self, _request: Request) -> Response:
        return Response(self._components, media_type="text/javascript")


def create_page_response(file_name: str, image_origins: Collection[str]) -> Response:
    policy = _CONTENT_SECURITY_POLICY.format(images=" ".join(["data:", *image_origins]))
    return FileResponse(
        STATIC.with_name("html") / file_name, headers={**_PAGE_HEADERS, "Content-Security-Policy": policy}
    )
