"""The recursive-descent grammar.

`base.py` has the parser's state and primitives. `productions.py` declares the productions that modules call in one
another. Every other module is a mixin for one part of the grammar, and `Parser` combines them into one object.
"""
