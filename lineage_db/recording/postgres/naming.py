"""The catalog names under which the team's databases are shown in this process, and can be asked for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from lineage_db.engine.databases import Database
from lineage_db.history.events import Origin
from lineage_db.history.ledger import addresses
from lineage_db.model import Relation
from lineage_db.text.names import fold


def container_of(database: Database, origin: Origin) -> str:
    within = Relation(database.alias, "", "", catalog_type=database.type, location=database.location)
    return addresses.place(within, origin).container


def distinct_names(aliases: Mapping[str, str], taken: Iterable[str]) -> dict[str, str]:
    """For each container, the first of `shop`, `shop@host` and `shop@host/path` that nothing else has."""
    spellings = {}
    for container, alias in aliases.items():
        place = container.partition("://")[2]
        spellings[container] = (alias, f"{alias}@{place.partition('/')[0] or place}", f"{alias}@{place}")
    uses = Counter(map(fold, (*taken, *(name for names in spellings.values() for name in set(names)))))
    return {
        container: next((name for name in names if uses[fold(name)] == 1), names[-1])
        for container, names in spellings.items()
    }
