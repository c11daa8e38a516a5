"""SQL text -> its statements, each with what kind it is. Texts that repeat are read once."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from lineage_db.connection.job_scope import DBT_COMMENT
from lineage_db.connection.lineage_queries import Mention, find_mentions
from lineage_db.connection.plain_queries import is_plain_query
from lineage_db.connection.plans import shape_of
from lineage_db.engine import compat_api
from lineage_db.errors import warn
from lineage_db.text.scripts import split_script
from lineage_db.text.statements import Statement, Verb, classify
from lineage_db.text.tokens import tokenize

_CACHED_TEXTS, _CACHED_LENGTH = 512, 4000
_MAY_NAME_A_TABLE = re.compile(r"\(|from|table|pivot", re.IGNORECASE)
#: By shape, the writes that are of the same kind and target whatever their literals.
_writes: dict[Hashable, Statement] = {}


class Route(Enum):
    """How much of the wrapper a statement needs."""

    FULL = auto()
    #: It reads, and names none of our macros and views.
    READ = auto()
    #: A read that names no table and calls nothing, so that it cannot mean a variable of the caller's.
    CONSTANT = auto()
    #: DML that is done when it returns, and names none of ours and no job.
    WRITE = auto()


class Step(NamedTuple):
    text: str
    statement: Statement
    mentions: tuple[Mention, ...]
    route: Route = Route.FULL

    @property
    def is_plain_read(self) -> bool:
        return self.route in (Route.READ, Route.CONSTANT)


def read_steps(script: str) -> tuple[Step, ...]:
    return _read_short(script) if len(script) <= _CACHED_LENGTH else _read(script)


@lru_cache(maxsize=_CACHED_TEXTS)
def _read_short(script: str) -> tuple[Step, ...]:
    if is_plain_query(script):
        route = Route.READ if _MAY_NAME_A_TABLE.search(script) else Route.CONSTANT
        return (Step(script, Statement(Verb.READ, script), (), route),)
    shape = shape_of(script)
    if twin := _writes.get(shape):
        return (Step(script, replace(twin, text=script), (), Route.WRITE),)
    steps = _read(script)
    if len(steps) == 1 and steps[0].route is Route.WRITE and _holds_for_twins(steps[0].statement, script):
        if len(_writes) >= _CACHED_TEXTS:
            _writes.clear()
        _writes[shape] = steps[0].statement
    return steps


def _holds_for_twins(statement: Statement, script: str) -> bool:
    """DuckDB also takes a string for the target's name."""
    strings = (token.value for token in tokenize(script) if token.kind == "string")
    return statement.text == script and "\0" not in script and set(statement.name).isdisjoint(strings)


def _read(script: str) -> tuple[Step, ...]:
    try:
        return tuple(_step(text) for text, _ in split_script(compat_api.as_parsed(script)))
    except Exception as error:
        warn("could not read a statement", error)
        return (Step(script, Statement(Verb.CALL, script), ()),)


def _step(text: str) -> Step:
    statement, mentions = classify(text), find_mentions(text)
    route = Route.FULL
    if statement.verb is Verb.READ and not mentions:
        route = Route.READ
    elif statement.verb is Verb.WRITE and not (mentions or statement.streams or DBT_COMMENT in text):
        route = Route.WRITE
    return Step(text, statement, mentions, route)
