"""Paths, folders and globs as text: which written files a read takes in.

A backslash counts as a slash, since it is one on Windows. What is returned has only slashes.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?\[]")
#: The first part of a path that has a wildcard, and all after it. DuckDB reads this pattern alike.
UNFIXED = r"/?[^/]*[*?\[].*"


def fixed_part(path: str) -> str:
    """The folder in which a glob's wildcards begin; for any other path, all of it."""
    path = _slashed(path)
    return re.sub(UNFIXED, "", path, count=1) if _WILDCARD.search(path) else path


def with_parents(path: str) -> list[str]:
    """A path and the folders above it, the longest last."""
    return ["", *(path[: slash.start()] for slash in re.finditer("(?<=.)/", path)), path]


def common_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all of some paths."""
    return next(
        p for p in reversed(with_parents(paths[0])) if not p or all(is_under(each, p) for each in paths)
    )


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or _slashed(path).startswith(_slashed(prefix).rstrip("/") + "/")


def covers(read: str, written: str) -> bool:
    """Either may be a folder. A written path with an extension is taken for a file."""
    patterns, parts = _slashed(read).split("/"), _slashed(written).split("/")
    may_be_folder = "." not in parts[-1]
    for position, pattern in enumerate(patterns):
        if position == len(parts):
            return may_be_folder or is_under(read, written)
        if pattern == "**":
            rest = "/".join(patterns[position + 1 :])
            tails = ("/".join(parts[start:]) for start in range(position, len(parts)))
            return may_be_folder or not rest or any(_matches_whole(rest, tail) for tail in tails)
        if not fnmatchcase(parts[position], pattern):
            return False
    return len(parts) == len(patterns) or not _WILDCARD.search(read)


def _slashed(path: str) -> str:
    return path.replace("\\", "/")


def _matches_whole(pattern: str, path: str) -> bool:
    patterns, parts = pattern.split("/"), path.split("/")
    return len(patterns) == len(parts) and all(map(fnmatchcase, parts, patterns))
