"""Validation of link addresses, image addresses and element ids."""

import re

type Origins = tuple[str, ...]

# The prefix keeps the code from taking an id, and so a global name, that the host's page relies on.
ID_PREFIX = "view-"

_LINK = re.compile(r"(?:https?://|mailto:|tel:)[^\x00-\x1f\x7f]+", re.IGNORECASE)
_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif|svg\+xml)[;,]")  # an SVG image can load nothing


def check_link(address: str) -> str:
    if not _LINK.fullmatch(address):
        raise ValueError("must start with https://, http://, mailto: or tel:")
    return address


def check_image(address: str, origins: Origins) -> str:
    # The slash ends the authority, so no URL parser can find another host in the address.
    if _INLINE_IMAGE.match(address) or any(address.startswith(f"{origin}/") for origin in origins):
        return address
    raise ValueError(f"must be {describe_allowed_images(origins)}")


def describe_allowed_images(origins: Origins) -> str:
    return "a data:image/ address" + (f" or come from {', '.join(origins)}" if origins else " (none may be remote)")
