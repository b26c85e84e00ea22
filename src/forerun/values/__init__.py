"""Serialisation of the values that cross between Python and the worker, and its limits."""

from forerun.values.binary import Image, find_images, summarize_bytes
from forerun.values.decoder import count_items, decode, decode_async
from forerun.values.display import to_json_data
from forerun.values.encoder import encode, encode_async
from forerun.values.errors import ConversionError
from forerun.values.format import MAX_VALUE_BYTES, undefined

__all__ = [
    "MAX_VALUE_BYTES",
    "ConversionError",
    "Image",
    "count_items",
    "decode",
    "decode_async",
    "encode",
    "encode_async",
    "find_images",
    "summarize_bytes",
    "to_json_data",
    "undefined",
]
