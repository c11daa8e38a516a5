"""The graph of objects at one moment, without columns: small enough to keep between requests."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lineage_db.engine.compat import Connection
from lineage_db.explorer.queries import Json, run

Direction = Literal["up", "down"]

_LAST_PART = re.compile(r'\.("(?:[^"]|"")*"|[^."]*)$')
_LAST_FOLDER = re.compile(r"(.*[/\\])([^/\\]+[/\\]?)", re.DOTALL)


class Edge(NamedTuple):
    id: str
    source: str
    indirect: bool
    replaced: bool


@dataclass(slots=True)
class Place:
    id: str
    name: str
    #: The name's last part, and what comes before it.
    label: str
    within: str
    kind: str
    status: str
    namespace: str
    written_us: int | None
    #: The most trusted first. Those from the object itself are among them.
    inputs: list[Edge]
    output_ids: list[str] = field(default_factory=list)
    #: Other objects, in order of name, and whether all edges with each only steer.
    neighbours: dict[Direction, dict[str, bool]] = field(default_factory=lambda: {"up": {}, "down": {}})

    def summary(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "label": self.label,
            "within": self.within,
            "kind": self.kind,
        }

    @property
    def degree(self) -> int:
        return len(self.neighbours["up"]) + len(self.neighbours["down"])


class Atlas:
    def __init__(self, con: Connection, moment_us: int | None) -> None:
        self.moment_us = moment_us
        self.places: dict[str, Place] = {}
        for key, name, bare, kind, binding, status, namespace, written_us, edges in run(
            con, "atlas", moment=moment_us
        ):
            label, within = (
                _split_reported(bare, kind, namespace) if binding == "NAME" else _split(name, bare)
            )
            inputs = list(map(Edge._make, edges))
            self.places[key] = Place(key, name, label, within, kind, status, namespace, written_us, inputs)
        for target in self.places.values():
            for edge in target.inputs:
                source = self.places[edge.source]
                source.output_ids.append(edge.id)
                if source is not target:
                    readers = source.neighbours["down"]
                    readers[target.id] = readers.get(target.id, True) and edge.indirect
        for source in self.places.values():
            for key, indirect in source.neighbours["down"].items():
                self.places[key].neighbours["up"][source.id] = indirect

    def reach(self, start: str, direction: Direction, *, indirect: bool = True) -> dict[str, int]:
        """The objects that way from `start`, itself included, nearest first, with their distances."""
        distances, queue = {start: 0}, [start]
        for key in queue:
            for other, steers in self.places[key].neighbours[direction].items():
                if other not in distances and (indirect or not steers):
                    distances[other] = distances[key] + 1
                    queue.append(other)
        return distances

    def latest(self, among: Iterable[str]) -> str | None:
        """The object with lineage that was written last."""
        linked = [place for key in among if (place := self.places[key]).degree]
        return max(linked, key=lambda place: place.written_us or 0).id if linked else None


def _split(name: str, bare: str) -> tuple[str, str]:
    return bare, _LAST_PART.sub("", name)


def _split_reported(name: str, kind: str, namespace: str) -> tuple[str, str]:
    """A file's name and folder; or a dataset's name and namespace."""
    if kind == "STAGE" and (match := _LAST_FOLDER.fullmatch(name)):
        return match[2], match[1]
    qualifier, _, label = name.rpartition(".") if kind != "STAGE" else ("", "", name)
    return label or name, " · ".join(filter(None, (namespace, qualifier)))
