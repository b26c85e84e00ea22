"""An incremental parser for TypeScript and TSX: chunks of text in, statements and open nodes out."""

from forerun.syntax.nodes import ParserEvent
from forerun.syntax.parser import Parser
from forerun.syntax.source import ParseError, ParserLimitError, Source

__all__ = ["ParseError", "Parser", "ParserEvent", "ParserLimitError", "Source"]
