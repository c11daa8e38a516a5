"""What may be stored of a statement."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Literal, TypeAlias

from lineage_db.model import Gap, QueryLineage, Relation, Source, Target
from lineage_db.sqltext.redact import blank_literals, scrub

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


def storable_lineage(lineage: QueryLineage, mode: StatementText, encrypted: Collection[str]) -> QueryLineage:
    """`encrypted` has the aliases of the databases of which the history may hold nothing."""
    if touches(lineage, encrypted):
        lineage, mode = _withheld(lineage, encrypted), "none"
    texts: dict[str | None, str | None] = {}

    def clean(source: Source) -> Source:
        for edge in source.columns:
            if edge.expression not in texts:
                texts[edge.expression] = storable_text(edge.expression, mode)
        if all(texts[edge.expression] == edge.expression for edge in source.columns):
            return source
        return replace(
            source, columns=tuple(replace(e, expression=texts[e.expression]) for e in source.columns)
        )

    targets = tuple(
        replace(
            target, sources=tuple(map(clean, target.sources)), within=target.within and clean(target.within)
        )
        for target in lineage.targets
    )
    gaps = tuple(replace(gap, message=scrub(gap.message)) for gap in lineage.gaps)
    return replace(lineage, targets=targets, gaps=gaps)


def touches(lineage: QueryLineage, aliases: Collection[str]) -> bool:
    return bool(aliases) and any(
        relation.catalog in aliases
        for target in lineage.targets
        for relation in (target.relation, *(source.relation for source in target.sources))
    )


def _withheld(lineage: QueryLineage, encrypted: Collection[str]) -> QueryLineage:
    def is_open(relation: Relation | None) -> bool:
        return relation is not None and relation.catalog not in encrypted

    targets: list[Target] = []
    gaps = [replace(gap, message="see ENCRYPTED_DATABASE") for gap in lineage.gaps if is_open(gap.relation)]
    message = "an encrypted database took part, and the history is not encrypted"
    for target in lineage.targets:
        if is_open(target.relation):
            targets.append(replace(target, sources=tuple(s for s in target.sources if is_open(s.relation))))
            gaps.append(Gap("ENCRYPTED_DATABASE", message, target.relation))
        else:
            gaps += [
                Gap("ENCRYPTED_DATABASE", message, s.relation) for s in target.sources if is_open(s.relation)
            ]
    return replace(lineage, targets=tuple(targets), gaps=tuple(gaps))
