"""Binary data in text for a model: a summary in place of the bytes, and images as attachments."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

# The lowest limits among the providers: Anthropic accepts 5 MB of base64 for an image, and Bedrock 20 images.
MAX_IMAGE_BYTES = 3_750_000
MAX_IMAGE_COUNT = 20
_MAX_INLINE_BYTES = 32


@dataclass(frozen=True, slots=True)
class Image:
    """An image in a format that model providers accept."""

    data: bytes = field(repr=False)
    media_type: str

    def to_base64(self) -> str:
        return b64encode(self.data).decode()

    def to_data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.to_base64()}"


def detect_image_type(data: bytes) -> str | None:
    """Return the media type of a PNG, JPEG, GIF or WebP file. A provider rejects a request with a mislabelled image."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    return "image/webp" if data.startswith(b"RIFF") and data[8:12] == b"WEBP" else None


def summarize_bytes(data: bytes) -> str:
    """Describe `data` in a few words, as in `<image/png, 51,200 bytes>`."""
    if media_type := detect_image_type(data):
        return f"<{media_type}, {len(data):,} bytes{', too large to attach' * (len(data) > MAX_IMAGE_BYTES)}>"
    return f"<{len(data):,} bytes: {data[:_MAX_INLINE_BYTES].hex(' ')}{' ...' * (len(data) > _MAX_INLINE_BYTES)}>"


def find_images(value: object) -> list[Image]:
    """Return the images in a decoded value, in order, up to MAX_IMAGE_COUNT."""
    return list(islice(_iterate_images(value), MAX_IMAGE_COUNT))


def _iterate_images(value: object) -> Iterator[Image]:
    if isinstance(value, bytes):
        if len(value) <= MAX_IMAGE_BYTES and (media_type := detect_image_type(value)):
            yield Image(value, media_type)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, bytes | dict | list):
                yield from _iterate_images(item)
