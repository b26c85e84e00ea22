"""The parser and the compiler without a worker."""

from contextlib import closing

from forerun.compiler import Compiler, Dialect
from forerun.syntax import Parser


def split_text(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def compile_chunks(chunks, **dialect):
    """Return the instructions of a program that streams in `chunks`, and the parser, which is closed."""
    with closing(Parser(jsx=True)) as parser:
        compiler, instructions = Compiler(parser, Dialect(**dialect)), []
        for chunk in chunks:
            instructions += compiler.compile_events(parser.feed(chunk))
            instructions += compiler.compile_open_code()
        instructions += compiler.compile_events(parser.finish(is_complete=True))
        return instructions + ([] if parser.error else compiler.compile_end()), parser
