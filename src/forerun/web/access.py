"""Who may open a page or its socket."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

_HOST = re.compile(r"[\w.-]+|\[[0-9A-Fa-f:]+\]")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?:[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d+)?")


@dataclass(frozen=True, kw_only=True)
class Access:
    """By default: a random token, this machine's own names, and no page but the app's own."""

    token: str | None = field(default_factory=secrets.token_urlsafe, repr=False)
    """Must be in the address as `?token=`. None is for a host that authenticates users itself."""
    hosts: Collection[str] = ("127.0.0.1", "localhost", "[::1]")
    """The names under which the app is reached, without ports. Refusing others prevents DNS rebinding."""
    origins: Collection[str] = ()
    """Other sites whose pages may open the socket, such as "http://localhost:5173"."""

    def __post_init__(self) -> None:
        if self.token is not None and not (isinstance(self.token, str) and self.token):
            raise ValueError("Access: token must be a string that is not empty, or None for no token.")
        for name, value in (("hosts", self.hosts), ("origins", self.origins)):
            if isinstance(value, str):
                raise TypeError(f"Access: {name} must be a list, such as [{value!r}].")
        for host in self.hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(f"Access: {host!r} is not a host name. Give no scheme, port, path or wildcard.")
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(
                    f"Access: {origin!r} is not an origin. Give a scheme and a host in lower case, no path."
                )

    def get_host_refusal(self, connection: HTTPConnection) -> str | None:
        """Check only the Host header. Scripts and style sheets are requested without the token."""
        host = connection.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in map(str.lower, self.hosts):
            return "This app is not served under that host name."
        return None

    def get_refusal(self, connection: HTTPConnection) -> str | None:
        """The reason for refusing this request or socket, or None if it is allowed."""
        if refusal := self.get_host_refusal(connection):
            return refusal
        host = connection.headers["host"].lower()
        # Browsers always send Origin for a socket, and a cross-site page cannot control any other client.
        origin = connection.headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *self.origins):
            return "Pages from that origin may not use this app."
        token = connection.query_params.get("token", "")
        if self.token is not None and not secrets.compare_digest(token.encode(), self.token.encode()):
            return "The token is missing or wrong. Open the whole address that the server gave."
        return None
