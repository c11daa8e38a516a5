"""The statements that put our objects into a database, move them aside, and take them out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from lineage_db import own_objects
from lineage_db.engine.compat import UNBOUND
from lineage_db.history.tables import FORMAT_VERSION, SCHEMA, record_tables, sql
from lineage_db.text.isolation import EXACT
from lineage_db.text.names import literal, quote
from lineage_db.text.scripts import split_script

ASIDE = f"{SCHEMA}_aside"


@dataclass(frozen=True)
class Definitions:
    """What reads the tables. It holds no data, so each release replaces it with its own."""

    #: Name -> query, in an order in which they can be created.
    views: Mapping[str, str]
    #: Name -> `(parameters) AS TABLE query`.
    macros: Mapping[str, str]
    #: Changes whenever a table, a view or a macro does.
    fingerprint: str
    #: Macro names that the user has taken.
    left_out: frozenset[str] = frozenset()


def all_tables() -> list[str]:
    return ["lineage_meta", "log_history", *record_tables()]


def create_tables(alias: str) -> Iterator[str]:
    schema = f"{quote(alias)}.{SCHEMA}"
    yield from _statements(sql("create_log", schema=schema))
    for table, columns in record_tables().items():
        # Stored text compares exactly, whatever the user's default collation is.
        declared = ", ".join(
            f"{quote(name)} {type_} {EXACT * (type_ == 'VARCHAR')}" for name, type_ in columns.items()
        )
        yield sql("create_record_table", schema=schema, table=table, columns=declared)


def install(alias: str, definitions: Definitions, own_macros: Collection[str]) -> Iterator[str]:
    """`own_macros` are those of an earlier install. It fails on any other macro that has one of our names."""
    yield from create_tables(alias)
    for name, query in definitions.views.items():
        yield f"CREATE OR REPLACE VIEW {quote(alias)}.{SCHEMA}.{name} {UNBOUND} AS {query}"
    for name, body in definitions.macros.items():
        if name not in definitions.left_out:
            yield f"CREATE {'OR REPLACE ' * (name in own_macros)}MACRO {quote(alias)}.main.{name}{body}"
    settings = {
        "format_version": str(FORMAT_VERSION),
        "definitions": definitions.fingerprint,
        "macros": " ".join(sorted({*definitions.macros, *own_macros} - definitions.left_out)),
    }
    meta = f"{quote(alias)}.{SCHEMA}.lineage_meta"
    yield f"DELETE FROM {meta} WHERE setting IN ({', '.join(map(literal, settings))})"
    rows = (f"({literal(name)}, {literal(value)})" for name, value in settings.items())
    yield f"INSERT INTO {meta} VALUES {', '.join(rows)}"


def uninstall(alias: str, macros: Iterable[str]) -> Iterator[str]:
    """Drop our objects by name. The schema stays, since the user may have others in it."""
    for name in macros:
        yield f"DROP MACRO TABLE IF EXISTS {quote(alias, 'main', name)}"
    for name in sorted(own_objects.view_names()):
        yield f"DROP VIEW IF EXISTS {quote(alias, SCHEMA, name)}"
    for name in all_tables():
        yield f"DROP TABLE IF EXISTS {quote(alias, SCHEMA, name)}"


def drop_schema(alias: str) -> str:
    """It fails if the user keeps anything there."""
    return f"DROP SCHEMA IF EXISTS {quote(alias)}.{SCHEMA}"


def move_aside(alias: str, tables: Iterable[str], macros: Iterable[str]) -> Iterator[str]:
    """Make room for another database's history to be imported. The rows stay in the file meanwhile."""
    yield f"CREATE SCHEMA {quote(alias)}.{ASIDE}"
    for table in tables:
        yield f"CREATE TABLE {quote(alias, ASIDE, table)} AS FROM {quote(alias, SCHEMA, table)}"
    yield from uninstall(alias, macros)


def move_back(alias: str, tables: Iterable[str]) -> Iterator[str]:
    """Merge the rows moved aside with those that came in. Our own settings win."""
    yield from create_tables(alias)
    keys = {"lineage_meta": ("setting", "rowid"), "log_history": ("record_key, version", "rowid")}
    for table in tables:
        key, newest = keys.get(table, ("record_key", "version"))
        script = sql(
            "restore_records", schema=f"{quote(alias)}.{SCHEMA}", table=table, key=key, newest=newest
        )
        yield from _statements(script)
        # One by one: a CASCADE over tables made in the same transaction makes its COMMIT fail.
        yield f"DROP TABLE {quote(alias, ASIDE, table)}"
    yield f"DROP SCHEMA {quote(alias)}.{ASIDE}"


def _statements(script: str) -> list[str]:
    return [piece.text for piece in split_script(script)]
