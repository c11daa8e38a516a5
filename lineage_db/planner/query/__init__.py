"""The resolver: a recursive descent through a query, one module for each kind of clause or expression.

It starts in `resolver.py`. Queries hold expressions and expressions hold queries, so these modules import
each other.
"""
