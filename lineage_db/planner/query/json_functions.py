"""The JSON functions that read, build or pass on fields. Any other is made of its whole arguments."""

from __future__ import annotations

import re

from sqlglot import exp

from lineage_db.model import Subtype
from lineage_db.planner.query import builtins, constants
from lineage_db.planner.query.calls import FunctionCall
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.values import routes, shapes
from lineage_db.planner.values.flows import Value, union

_STEP = r'\.(?P<plain>[^."\[\]*\\]+)(?=[.\[]|$)|\."(?P<quoted>[^"\\*]+)"|\[(?:\*|#?-?\d+)\]'


def apply(call: FunctionCall, values: list[Value], subtype: Subtype, scope: Scope) -> Value | None:
    """None for a function that is not one of these."""
    name, (first, *others) = call.name, values
    result = None
    if len(values) != len(call.arguments) or not scope.context.is_duckdb:
        return None
    if name in builtins.PASS_ON_AS_JSON:
        result = union(values).shaped(shapes.JSON)
    elif name in builtins.EXTRACT_JSON and len(others) == 1:
        result = extract(first, call.arguments[1], others[0], scope)
    elif name in builtins.INSPECT_JSON and len(others) == 1:
        type_ = shapes.SCALAR + "[]" if name == "json_keys" else None
        result = routes.derived(extract(first, call.arguments[1], others[0], scope)).shaped(type_)
    elif name == "json_object" and len(values) % 2 == 0:
        keys = (constants.value_of(node, scope) for node in call.arguments[::2])
        members = (
            routes.under(value, key if isinstance(key, str) else "")
            for key, value in zip(keys, values[1::2], strict=True)
        )
        result = union([*members, *map(routes.derived, values[::2])]).shaped(shapes.JSON)
    return result and shapes.carry(result, subtype, call.node)


def extract(document: Value, path: exp.Expr, chosen_by: Value, scope: Scope) -> Value:
    """What a path finds in a JSON document. A path that is not constant stands for the whole document."""
    if isinstance(path, exp.Literal) and not path.is_string:
        return document.shaped(shapes.JSON)
    given = None if chosen_by.flows else constants.value_of(path, scope)
    if given is None or given == []:
        return routes.derived(union([document, chosen_by]))
    found = []
    for one in constants.as_list(given):
        keys, is_complete = _keys(one) if isinstance(one, str) else ([], isinstance(one, int))
        part = routes.at(document, keys)
        found.append(part if is_complete else routes.derived(part))
    is_list = isinstance(given, list) or (isinstance(given, str) and given.startswith("$") and "[*]" in given)
    is_unsure = isinstance(given, str) and "*" in given and not is_list
    return union([*found, chosen_by]).shaped(None if is_unsure else shapes.JSON + "[]" * is_list)


def _keys(path: str) -> tuple[list[str], bool]:
    """The keys that a JSONPath, a JSON pointer or a lone key begins with, and whether they are all of it."""
    keys: list[str] = []
    if path.startswith("$"):
        position = 1
        while step := re.compile(_STEP).match(path, position):
            keys += filter(None, (step["plain"], step["quoted"]))
            position = step.end()
        return keys, position == len(path)
    if not path.startswith("/"):
        return ([path], True) if re.fullmatch(r'[^"\\*]+', path) else ([], not path)
    for key in path[1:].split("/"):
        if not key or key.isdigit():  # A number is a position in an array, or the key of an object.
            return keys, False
        keys.append(key.replace("~1", "/").replace("~0", "~"))
    return keys, True
