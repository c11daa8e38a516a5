"""The catalog names under which the databases of other processes are shown, and can be asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from lineage_db.sqltext.names import fold

SCHEME = "duckdb://"


def distinct_names(aliases: Mapping[str, str], taken: Iterable[str]) -> dict[str, str]:
    """For each namespace, the first of `shop`, `shop@host` and `shop@host/path` that nothing else has."""
    spellings = {}
    for namespace, alias in aliases.items():
        place = namespace.removeprefix(SCHEME)
        spellings[namespace] = (alias, f"{alias}@{place.partition('/')[0]}", f"{alias}@{place}")
    uses = Counter(map(fold, (*taken, *(name for names in spellings.values() for name in names))))
    return {
        namespace: next((name for name in names if uses[fold(name)] == 1), names[-1])
        for namespace, names in spellings.items()
    }
