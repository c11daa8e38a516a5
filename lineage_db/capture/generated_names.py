"""Names that a tool makes anew for each run. Statements that differ only in these have one plan."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lineage_db.engine.compat import PYTHON_SOURCE_PREFIX

#: The alias that DuckDB gives a Python relation.
_ALIAS = r"unnamed_relation_[0-9a-f]{16}"
#: That, and the end of the name of the temporary table of an incremental dbt model.
_GENERATED = rf"{_ALIAS}|__dbt_tmp\d{{20}}"
#: In a view's definition a Python object's name may be an alias too. As a table's name, it does matter.
_ANY_ALIAS = rf"{_ALIAS}|(?<= AS ){PYTHON_SOURCE_PREFIX}\w+"


def find(text: str) -> tuple[str, ...]:
    """Each once, in the order of the text."""
    may_have = "unnamed_relation_" in text or "__dbt_tmp" in text
    return tuple(dict.fromkeys(re.findall(_GENERATED, text))) if may_have else ()


def numbered(text: str, names: Sequence[str]) -> str:
    """The text with a number for each of the names. An alias's number is told from a table's."""
    for number, name in enumerate(names):
        text = text.replace(name, f"\0{name[:2]}{number}\0")
    return text


def without_aliases(definition: str) -> str:
    """A text that is equal for definitions which differ only in the aliases of Python relations."""
    if "unnamed_relation_" not in definition and PYTHON_SOURCE_PREFIX not in definition:
        return definition
    numbers: dict[str, int] = {}
    return re.sub(_ANY_ALIAS, lambda alias: f"\0{numbers.setdefault(alias[0], len(numbers))}", definition)


def replaced(text: str, old: Sequence[str], new: Sequence[str]) -> str:
    names = dict(zip(old, new, strict=True))
    return re.sub(_GENERATED, lambda name: names.get(name[0], name[0]), text)
