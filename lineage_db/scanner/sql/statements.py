"""The forms of statement that the scanner knows, and what follows each. Any other form is reported."""

from __future__ import annotations

import re
from collections.abc import Callable

from lineage_db.scanner.flow.frames import Frame
from lineage_db.scanner.sql import assignments, changes, copies, definitions
from lineage_db.scanner.sql.effects import Effects
from lineage_db.scanner.sql.lexer import INLINE_ROWS, read_terms
from lineage_db.scanner.sql.parameters import SKIPPED
from lineage_db.scanner.sql.planning import NotTracedError
from lineage_db.scanner.sql.terms import BRACKETS, VARIABLE, Forms, Parts, Span, is_query
from lineage_db.text.names import fold, quote

_MOVES_NO_DATA = f"""
    {{ {{ ABORT | ADD | ANALYZE | ASSERT | ATTACH | BEGIN | BREAK | BT | CHECK | CHECKPOINT | CLOSE |
    CLUSTER | COLLECT | COMMENT | COMMIT | COMPUTE | CONTINUE | DBCC | DEALLOCATE | DENY | DESC | DESCRIBE
    | DETACH | DISABLE | DISCARD | DROP | ENABLE | ET | EXIT | FLUSH | FORCE | GOTO | GRANT | HELP |
    INSTALL | INVALIDATE | ITERATE | LEAVE | LIST | LISTEN | LS | MSCK | NOTIFY | NULL | OPTIMIZE | PRAGMA
    | PRINT | PURGE | QUIT | RAISE | RAISERROR | RECONFIGURE | REFRESH | REINDEX | RELEASE | REMOVE |
    REPAIR | RESET | RESIGNAL | REVOKE | RM | ROLLBACK | SAVE | SAVEPOINT | SHOW | SIGNAL | START |
    SUMMARIZE | SYSTEM | THROW | TRUNCATE | UNCACHE | UNDROP | UNLOCK | UNSET | USE | VACUUM | WAITFOR |
    UPDATE STATISTICS | GET [ _ ] DIAGNOSTICS | LOCK {{ TABLE | TABLES }} _ [ IN | READ | WRITE | , ] |
    COPY ... {INLINE_ROWS} }} ... | LOAD _ | OPEN _ [ () ] | CACHE [ LAZY ] TABLE _ | EXPLAIN <explained>
    ... }}
"""
_OTHER_OBJECT = """{ CREATE | ALTER } [ OR _ ] [ _ ] [ _ ] [ _ ] { CATALOG | CREDENTIAL | DATABASE | DIRECTORY
    | DOMAIN | EXTENSION | FORMAT | GROUP | INDEX | INTEGRATION | LOGIN | POLICY | PRIVILEGES | ROLE | SCHEMA
    | SECRET | SEQUENCE | SERVER | SESSION | STAGE | STATISTICS | SYSTEM | TABLESPACE | TAG | TYPE | USER
    | WAREHOUSE } <rest...>"""
#: Other ways to say what is known.
_SYNONYMS = Forms(
    ("{ REPLACE | UPSERT } [ _ ] INTO <rest...>", "INSERT INTO {rest}"),
    ("REPLACE <rest: _ [ () ] { SELECT | VALUES } ... >", "INSERT INTO {rest}"),
    ("CACHE [ LAZY ] TABLE <rest...>", "CREATE TEMPORARY VIEW {rest}"),
    ("EXPLAIN { ANALYZE [ VERBOSE ] | () } <rest...>", "{rest}"),
    ("PREPARE _ [ () ] AS <rest...>", "{rest}"),
    ("COPY BINARY <name> <rest: [ () ] { FROM | TO } ... >", "COPY {name} {rest}"),
    ("<a: COPY ... FROM > LOCAL <b: ' ... >", "{a} {b}"),
    ("ATTACH <rest...>", "CREATE {rest}"),
    (
        "SELECT INTO [ STRICT ] <a: _ [ , _ ] [ , _ ] [ , _ ] > <b...> FROM <c...>",
        "SELECT {b} INTO {a} FROM {c}",
    ),
    ("<a: INSERT _ [ _ ] > WITH LABEL _ <b...>", "{a} {b}"),
    ("PERFORM <rest...>", "SELECT {rest}"),
    ("TABLE <name>", "SELECT * FROM {name}"),
    ("ALTER TABLE <name> [ ON CLUSTER _ ] UPDATE <rest...>", "UPDATE {name} SET {rest}"),
    ("<a...> { LOCKING | LOCK } [ _ ] [ _ ] FOR ACCESS [ MODE ] <b...>", "{a} {b}"),
    ("INSERT <rest: WHEN ... >", "INSERT ALL {rest}"),
    ("<verb: INSERT | UPDATE | DELETE | MERGE > TOP () [ PERCENT ] <rest...>", "{verb} {rest}"),
    ("<a...> BULK COLLECT INTO <b...>", "{a} INTO {b}"),
    (
        "<a: _ ... > { OPTION () | LOG ERRORS ... | WHERE CURRENT OF _ | RETURNING ... INTO ... | WITH UR }",
        "{a}",
    ),
    ("<a: MERGE ... UPDATE SET ... > DELETE WHERE ... <b: [ WHEN NOT ... ] >", "{a} {b}"),
    ("INSERT [ INTO ] <name> WITH () <rest...>", "INSERT INTO {name} {rest}"),
)
_WRITE_AFTER_CTES = "WITH <ctes: ... () > { INSERT | UPDATE | DELETE | MERGE } [ INTO | FROM ] <name> ..."
#: Teradata writes a value's title, format and type in brackets after it.
_TERADATA_ATTRIBUTES = re.compile(
    rf"{SKIPPED}|(?<=[\w)'])\s*\(\s*(?:named\s+(?P<name>\w+)|(?P<attribute>(?:date\s*,\s*)?(?:title|format)\s+'[^']*'"
    r"|(?:not\s+)?casespecific|uppercase|integer|smallint|byteint|bigint|float|(?:decimal|char|varchar)\s*\([\d\s,]*\))"
    r"(?:\s*,\s*(?:title|format)\s+'[^']*')*)\s*\)",
    re.IGNORECASE | re.DOTALL,
)
_FINAL = re.compile(
    rf"{SKIPPED}|(?P<table>\b(?:from|join)\s+[\w.]+(?:\s+(?:as\s+)?\w+)?)\s+final\b", re.I | re.S
)
_STRING_AS_ALIAS = re.compile(rf"(?P<lead>\bselect\s+|,\s*)'(?P<name>[^']+)'\s*=|{SKIPPED}", re.I | re.S)
_NO_SCHEMA = re.compile(rf"{SKIPPED}|(?<=\w)\.\.(?=\w)", re.DOTALL)
_COMPOUND_ASSIGNMENTS = tuple(f"{operator}=" for operator in "-+*/%&|^")


def moves_no_data(statement: Span) -> bool:
    """Whether a statement is of a kind that neither moves rows nor changes a table's columns."""
    if statement.head == "ATTACH" and "VIEW" in statement.keys[:3]:  # ClickHouse's CREATE
        return False
    if found := statement.match(_MOVES_NO_DATA):
        explained = found["explained"]
        return "ANALYZE" not in (explained.head, *explained.inside.keys)
    if statement.head not in ("CREATE", "ALTER"):
        return False
    if (found := statement.match(_OTHER_OBJECT)) and not (
        {"TABLE", "VIEW"} & set(statement.keys[: -len(found["rest"]) or None])
    ):
        return (
            not {"CLONE", "SWAP", "TRANSFER", "RENAME"} & set(found["rest"].keys) or "INDEX" in statement.keys
        )
    return (
        statement.head == "ALTER"
        and "TABLE" not in statement.keys[:3]
        and not {"AS", "RENAME"} & set(statement.keys)
    )


def follow(statement: Span, effects: Effects) -> Frame | None:
    """Apply a statement, and return its rows if it is a query."""
    for _ in _SYNONYMS.listed:  # one may lead to another
        synonym = statement.first_match(_SYNONYMS)
        if synonym is None:
            break
        statement = read_terms(synonym[1].format_map(synonym[0]), effects.dialect)
    if (sql := _in_standard_syntax(str(statement), statement, effects.dialect)) != str(statement):
        statement = read_terms(sql, effects.dialect)
    found = statement.match(_WRITE_AFTER_CTES) if effects.dialect == "tsql" else None
    if found and fold(str(found["name"])) in (fold(str(each[:1])) for each in found["ctes"].split()):
        raise NotTracedError("W_SQL_NOT_TRACED", "a write through a common table expression is not traced")
    if (form := statement.first_match(_FORMS)) is None:
        raise NotTracedError("W_SQL_NOT_PARSED", "")
    parts, handler = form
    return handler(parts, effects)


def _in_standard_syntax(sql: str, statement: Span, dialect: str) -> str:
    if dialect == "teradata" and (
        found := statement.match("<a: UPDATE ... { FROM | , } <last> > <b: SET ... >")
    ):
        sql = f"{found['a']} {found['last'].parts[-1]} {found['b']}"  # sqlglot would take SET for its alias
    if dialect == "teradata" and not statement.match("CREATE ... TABLE _ [ , ... ] () ..."):
        return _TERADATA_ATTRIBUTES.sub(
            lambda m: f" AS {m['name']}" if m["name"] else "" if m["attribute"] else m[0], sql
        )
    if dialect == "tsql":
        sql = _with_plain_assignments(statement) if "UPDATE" in statement.keys else sql
        return _STRING_AS_ALIAS.sub(lambda m: f"{m['lead']}[{m['name']}] =" if m["name"] else m[0], sql)
    if dialect == "snowflake" and ".." in sql:
        return _NO_SCHEMA.sub(lambda m: ".public." if m[0] == ".." else m[0], sql)
    if dialect == "mysql" and (found := statement.match("<insert...> DUPLICATE KEY UPDATE <set...>")):
        changed = re.sub(r"(?i)\bvalues\s*\(\s*([\w`]+)\s*\)", r"excluded.\1", str(found["set"]))
        return f"{found['insert']} DUPLICATE KEY UPDATE {changed}"
    if dialect == "clickhouse":
        return _FINAL.sub(lambda m: m["table"] or m[0], sql)
    if "`" in sql and dialect not in _KNOW_BACKTICKS:
        return re.sub(
            SKIPPED, lambda m: quote(*m[0][1:-1].split(".")) if m[0][0] == "`" else m[0], sql, flags=re.DOTALL
        )
    return sql


def _with_plain_assignments(update: Span) -> str:
    """T-SQL's `SET a += b` as `a = a + b`, and `SET @v = a = b` as `a = b`."""
    pieces, start = [], 0
    for at, key in enumerate(update.keys):
        if key in _COMPOUND_ASSIGNMENTS:
            pieces += [update[start:at], "=", update[at - 1 : at], key[0]]
            start = at + 1
        elif key == VARIABLE and update[at - 1 : at + 4].match("{ SET | , } @ { = | += } ..."):
            if update.keys[at + 3 : at + 4] != ["="]:
                raise NotTracedError("W_SQL_NOT_TRACED", "an UPDATE that fills a variable is not traced")
            pieces.append(update[start:at])
            start = at + 2
    return " ".join(map(str, [*pieces, update[start:]]))


_KNOW_BACKTICKS = (
    "bigquery",
    "clickhouse",
    "databricks",
    "doris",
    "hive",
    "mysql",
    "spark",
    "sqlite",
    "starrocks",
)


def _each(rewrite: Callable[[Parts], list[str]]) -> Callable[[Parts, Effects], None]:
    def handler(found: Parts, effects: Effects) -> None:
        for sql in rewrite(found):
            follow(read_terms(sql, effects.dialect), effects)

    return handler


def _with_output(found: Parts, effects: Effects) -> None:
    """T-SQL's OUTPUT clause returns the changed rows, or puts them into a second table."""
    rest = found["rest"]
    end = rest.find("SELECT", "VALUES", "FROM", "WHERE", "DEFAULT")
    follow(read_terms(f"{found['statement']} {rest[end:]}", effects.dialect), effects)
    if into := rest[:end].match("... INTO <table> ..."):
        if (table := effects.table(into["table"])).transient:
            effects.write(table, Frame().opaque("the rows of OUTPUT are not traced", effects.at), True)
        else:
            raise NotTracedError("W_SQL_NOT_TRACED", "the rows of OUTPUT INTO are not traced")


def _insert_record(found: Parts, effects: Effects) -> None:
    """PL/SQL's VALUES takes a record in place of a row in brackets."""
    if found["record"].head not in (BRACKETS, "ROW"):
        raise NotTracedError("W_SQL_NOT_TRACED", "the fields of a whole record are not traced")
    changes.insert(found, effects)


def _in_brackets(found: Parts, effects: Effects) -> Frame | None:
    statement = found[""]
    return changes.query(found, effects) if is_query(statement) else follow(statement.inside, effects)


def _untraced(message: str) -> Callable[[Parts, Effects], None]:
    def handler(found: Parts, effects: Effects) -> None:
        raise NotTracedError("W_SQL_NOT_TRACED", message)

    return handler


def _return(found: Parts, effects: Effects) -> None:
    if any("SELECT" in level.keys and "FROM" in level.keys for level in found[""].levels()):
        raise NotTracedError("W_SQL_NOT_TRACED", "what a routine returns is not followed to its callers")


_CTES = "[ WITH ... () ]"
#: The first form that fits decides. `Span.match` explains the notation.
_FORMS: Forms[Callable[[Parts, Effects], Frame | None]] = Forms(
    (
        "{ CREATE | REPLACE } <modifiers...> <kind: TABLE | VIEW > [ IF NOT EXISTS ] <name> <rest...>",
        definitions.create,
    ),
    ("ALTER <modifiers...> <kind: VIEW > <name> <rest: ... AS ... >", definitions.create),
    (
        "ALTER [ _ ] { TABLE | VIEW } [ IF EXISTS ] [ ONLY ] <name> [ ON CLUSTER _ ] <actions...>",
        definitions.alter,
    ),
    ("RENAME [ TABLE | TABLES | VIEW | OBJECT [ :: ] ] <pairs...>", definitions.rename),
    ("EXCHANGE TABLES <one> AND <other> ...", definitions.exchange),
    ("[ EXEC | EXECUTE ] SP_RENAME <arguments: ... , ... >", definitions.sp_rename),
    ("COPY [ INTO ] <first...> <direction: FROM | TO > <second: _ ... >", copies.copy),
    ("UNLOAD <query> TO <path> ...", copies.unload),
    ("EXPORT DATA ... OPTIONS <options> AS <query...>", copies.export),
    (
        "LOAD DATA { INTO | OVERWRITE } <table> <columns: [ () ] > ... FROM FILES <options> ...",
        copies.load_files,
    ),
    ("LOAD DATA ... { INFILE | INPATH } <path> ... INTO TABLE <table> <rest...>", copies.load),
    ("BULK INSERT <table> FROM <path> <rest...>", copies.load),
    (
        f"<statement: {_CTES} {{ INSERT | UPDATE | DELETE | MERGE }} ... >"
        ' OUTPUT <rest: { " | $ACTION } ... >',
        _with_output,
    ),
    ("INSERT ... { EXEC | EXECUTE } ...", _untraced("the rows that a routine returns are not traced")),
    ("INSERT INTO _ VALUES <record> [ () ]", _insert_record),
    ("INSERT [ OVERWRITE ] <kind: ALL | FIRST > <rest...>", _each(changes.inserts_of_insert_all)),
    (f"<ctes: {_CTES} > FROM <source...> <inserts: INSERT ... >", _each(changes.inserts_of_from_first)),
    (f"{_CTES} INSERT ...", changes.insert),
    (f"{_CTES} {{ UPDATE | DELETE }} ...", changes.update_or_delete),
    (f"{_CTES} MERGE ...", lambda found, effects: effects.plan(str(found[""]))),
    ("SELECT [ TOP _ ] <assignments: @ { = | := | += } ... >", assignments.assign),
    ("{ SET [ VARIABLE | VAR ] | } <assignments: _ { = | := | += } ... >", assignments.assign),
    ("{ LET | DECLARE } ...", lambda found, effects: assignments.declare(found[""], effects)),
    (f"<query: {_CTES} SELECT ... > INTO <rest...>", assignments.select_into),
    ("FETCH ... <cursor> INTO <names...> [ LIMIT _ ]", assignments.fetch),
    ("OPEN <cursor> ... FOR <query...>", assignments.open_cursor),
    ("{ SET | FETCH } ...", lambda found, effects: None),
    ("RETURN ...", _return),
    (
        "{ CREATE | ALTER } ... { CLONE | SWAP | TRANSFER | RENAME } ...",
        _untraced("the rows that this moves are not traced"),
    ),
    ("() ...", _in_brackets),
    ("{ SELECT | WITH | FROM | VALUES | PIVOT | UNPIVOT } ...", changes.query),
)
