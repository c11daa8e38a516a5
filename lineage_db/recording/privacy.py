"""What may be stored of a statement."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from lineage_db.model import Gap, QueryLineage, Relation, Target, with_expressions
from lineage_db.text.names import fold
from lineage_db.text.redact import blank_literals, scrub

StatementText: TypeAlias = Literal["full", "blank", "none"]

#: Longer text is cut: it is there to be read by people.
TEXT_LIMIT = 65_536


def storable_text(text: str | None, mode: StatementText) -> str | None:
    if text is None or mode == "none":
        return None
    # Cut after redacting: half a string would no longer be recognised as one.
    text = (blank_literals(text) if mode == "blank" else text).strip().removesuffix(";")
    text = scrub(text)
    return text if len(text) <= TEXT_LIMIT else f"{text[:TEXT_LIMIT]} ..."


@dataclass(frozen=True)
class Policy:
    mode: StatementText
    #: The aliases of the encrypted databases, of which a history in plain text may hold nothing.
    encrypted: frozenset[str] = frozenset()
    #: The temporary tables filled from those, whose columns would give theirs away. `apply` adds to it.
    copies: set[tuple[str, ...]] = field(default_factory=set)

    def is_open(self, relation: Relation) -> bool:
        return relation.catalog not in self.encrypted and _key(relation) not in self.copies

    def withholds(self, lineage: QueryLineage) -> bool:
        return bool(self.encrypted or self.copies) and not all(
            self.is_open(relation)
            for target in lineage.targets
            for relation in (target.relation, *(source.relation for source in target.sources))
        )

    def apply(self, lineage: QueryLineage) -> QueryLineage:
        mode = self.mode
        if self.withholds(lineage):
            lineage, mode = self._withheld(lineage), "none"
        lineage = with_expressions(lineage, lambda expression: storable_text(expression, mode))
        gaps = tuple(replace(gap, message=storable_text(gap.message, "full") or "") for gap in lineage.gaps)
        return replace(lineage, gaps=gaps)

    def _withheld(self, lineage: QueryLineage) -> QueryLineage:
        message = "an encrypted database took part, and the history is not encrypted"
        targets: list[Target] = []
        noted: list[Relation] = []
        for target in lineage.targets:
            if target.relation.transient:
                self.copies.add(_key(target.relation))
            sources = tuple(source for source in target.sources if self.is_open(source.relation))
            if self.is_open(target.relation):
                targets.append(replace(target, sources=sources))
                noted.append(target.relation)
            else:
                noted += [source.relation for source in sources]
        gaps = tuple(Gap("ENCRYPTED_DATABASE", message, relation) for relation in noted)
        return replace(lineage, targets=tuple(targets), gaps=gaps)


def _key(relation: Relation) -> tuple[str, ...]:
    return tuple(map(fold, relation.parts))
