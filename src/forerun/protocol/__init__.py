"""The messages that Python and the worker exchange, and their framing."""
