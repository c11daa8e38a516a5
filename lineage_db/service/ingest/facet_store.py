"""Sets of facets by key. They never change, so they are cached."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lineage_db.history.store import Store
from lineage_db.service.events import facets
from lineage_db.service.events.facets import Meaning
from lineage_db.service.events.values import DECODER, Json
from lineage_db.service.ingest.queries import id_list, query

TABLE = "lineage_facets"


class FacetSets:
    """For one flush or one request."""

    def __init__(self, store: Store, *known: Mapping[str, str]) -> None:
        self._store = store
        self._loaded: dict[str, str] = {}
        self._known = (*known, self._loaded)

    def load(self, keys: Iterable[str | None]) -> None:
        missing = {key for key in keys if key}
        for texts in self._known:
            missing = {key for key in missing if key not in texts}
        if missing:
            self._loaded |= dict.fromkeys(missing, "{}")
            self._loaded.update(query(self._store, "facets", keys=id_list(missing)))

    def text(self, key: str) -> str:
        for texts in self._known:
            if found := texts.get(key):
                return found
        self.load([key])
        return self._loaded[key]

    def json(self, key: str | None) -> Json:
        found: Json = DECODER.decode(self.text(key)) if key else {}
        return found

    def merged(self, keys: Iterable[str | None]) -> Json:
        """Later facets replace earlier ones of the same name."""
        merged = {name: facet for key in keys for name, facet in self.json(key).items()}
        return {name: facet for name, facet in merged.items() if not facets.is_deleted(facet)}

    def of_dataset(self, key: str | None) -> Meaning:
        return facets.of_dataset(self.text(key)) if key else facets.NOTHING

    def of_job(self, key: str | None) -> Meaning:
        return facets.of_job(self.text(key)) if key else facets.NOTHING
