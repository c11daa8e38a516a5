"""Loads the package's `.sql` files."""

from __future__ import annotations

import os
from functools import cache

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


@cache
def read_sql(path: str) -> str:
    """The text of `<path>.sql`, relative to the package."""
    with open(os.path.join(PACKAGE, f"{path}.sql"), encoding="utf-8") as file:
        return file.read()
