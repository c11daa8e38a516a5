"""What may be stored of a statement."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from lineage_db.history.redaction import T, secrets_of, with_stored_names
from lineage_db.model import Condition, Gap, QueryLineage, Relation, Target, with_expressions
from lineage_db.text.names import fold
from lineage_db.text.redact import blank_literals, scrub, scrub_text

StatementText: TypeAlias = Literal["full", "blank", "none"]

#: Longer text is cut: it is there to be read by people.
TEXT_LIMIT = 65_536


def storable_text(text: str | None, mode: StatementText, known: Collection[str] = ()) -> str | None:
    """What to store of a statement, or of an expression whose statement has the `known` secrets."""
    if text is None or mode == "none":
        return None
    # Cut after redacting: half a string would no longer be recognised as one.
    text = (blank_literals(text) if mode == "blank" else text).strip().removesuffix(";")
    text = scrub(text, known)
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
            for relation in (
                target.relation,
                *target.possible,
                *(source.relation for source in target.sources),
            )
        )

    def apply(self, lineage: QueryLineage, sql: str | None = None) -> QueryLineage:
        """What may be stored of a lineage. Its statement, `sql`, tells which literals are secrets."""
        mode, known = self.mode, secrets_of(lineage, sql)
        if self.withholds(lineage):
            lineage, mode = self._withheld(lineage), "none"
        targets = tuple(map(_without_unused_logic, lineage.targets))
        lineage = with_stored_names(replace(lineage, targets=targets), known, blank=self.mode != "full")
        lineage = with_expressions(lineage, lambda expression: storable_text(expression, mode, known))
        gaps = tuple(
            replace(gap, message=_storable_message(gap.message, mode, known)) for gap in lineage.gaps
        )
        return replace(lineage, gaps=gaps, secrets=frozenset())

    def with_stored_names(self, value: T) -> T:
        """A relation or an action, with no literal in its columns' names that may not be stored."""
        return with_stored_names(value, blank=self.mode != "full")

    def _withheld(self, lineage: QueryLineage) -> QueryLineage:
        message = "an encrypted database took part, and the history is not encrypted"
        targets: list[Target] = []
        noted: list[Relation] = []
        for target in lineage.targets:
            if target.relation.transient:
                self.copies.add(_key(target.relation))
            sources = tuple(source for source in target.sources if self.is_open(source.relation))
            if self.is_open(target.relation):
                possible = tuple(filter(self.is_open, target.possible))
                targets.append(replace(target, sources=sources, possible=possible))
                noted.append(target.relation)
            else:
                noted += [source.relation for source in sources]
        gaps = tuple(Gap("ENCRYPTED_DATABASE", message, relation) for relation in noted)
        return replace(lineage, targets=tuple(targets), gaps=gaps)


def _without_unused_logic(target: Target) -> Target:
    """A statement that makes no edge leaves no text: its literals are most likely data.

    The condition of a DELETE is all of its logic, so that stays, without its literals.
    """
    if target.sources or (target.within and target.within.columns) or not (target.logic or target.conditions):
        return target
    kept = target.conditions if target.within and not target.written else ()
    conditions = tuple(Condition(each.subtype, each.text and blank_literals(each.text)) for each in kept)
    return replace(target, logic=(), conditions=conditions)


def _storable_message(message: str, mode: StatementText, known: Collection[str]) -> str:
    if mode != "full":
        message = re.sub(r"(?<!\w)'[^']*+'", "?", message)
    return scrub_text(message, known)[:TEXT_LIMIT]


def _key(relation: Relation) -> tuple[str, ...]:
    return tuple(map(fold, relation.parts))
