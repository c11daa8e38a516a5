"""Lines a query's fields up with columns whose number, and perhaps names, are known from elsewhere."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence

from lineage_db.planner.gaps import GapCode
from lineage_db.planner.values.flows import ColumnRun, Field, Rows, Value, open_field, union, unknown
from lineage_db.text.names import fold

_SUFFIX = r"[_:]\d+"


def fit(fields: list[Field], count: int, names: Sequence[str] | None = None) -> list[Field] | None:
    """Exactly `count` fields, with every run spelled out; None if there cannot be that many.

    `names` are the query's own output names, if the engine has told them.
    """
    runs = [position for position, field in enumerate(fields) if field.run]
    if not runs:
        return fields if len(fields) == count else None
    if count < len(fields) - len(runs):
        return None
    before, after = fields[: runs[0]], fields[runs[-1] + 1 :]
    start, end = len(before), count - len(after)
    middle = _fit_runs(fields[runs[0] : runs[-1] + 1], start, end, names)
    return middle if middle is None else [*before, *middle, *after]


def renamed(rows: Rows, names: Sequence[str]) -> Rows:
    """With a column list, as in `AS t(a, b)`, which may be shorter than the result."""
    if not names:
        return rows
    fields = rows.fields
    start = next((position for position, field in enumerate(fields[: len(names)]) if field.run), None)
    if start is not None:
        # The list reaches into a run. If it is as long as the fields, it is taken to name them all.
        alone = start == len(fields) - 1
        spelled = fit(fields, len(names)) if alone or len(names) >= len(fields) else None
        run = fields[start].run
        assert run
        rest = [open_field(run.thinned())] if alone else []
        if spelled is None or (not alone and (len(names) > len(fields) or run.any_name)):
            doubt = _doubt(fields[start:])
            spelled = fields[:start] + [Field("", doubt)] * (len(names) - start)
            rest = [open_field(ColumnRun((doubt,), any_name=True))]
        fields = spelled + rest
    named = [Field(name, field.value) for name, field in zip(names, fields, strict=False)]
    return rows.with_fields(named + fields[len(named) :])


def unique_names(names: Sequence[str]) -> list[str]:
    """Names as DuckDB tells duplicates apart: `a`, `a_1`, `a_2`. Empty ones stay empty."""
    seen: dict[str, int] = {}
    result = []
    for name in names:
        key = folded = fold(unique := name)
        while name and folded in seen:
            folded = fold(unique := f"{name}_{seen[key]}")
            seen[key] += folded in seen
        seen[folded] = 1
        result.append(unique)
    return result


def agrees(ours: str, theirs: str) -> bool:
    """The engine's name for a column is ours, but for case and the suffix of a duplicate."""
    ours, theirs = fold(ours), fold(theirs)
    return ours == theirs or (theirs.startswith(ours) and not re.sub(_SUFFIX, "", theirs[len(ours) :]))


def _fit_runs(fields: list[Field], start: int, end: int, names: Sequence[str] | None) -> list[Field] | None:
    """Fill the positions from `start` to `end` from fields that begin and end with a run."""
    if len(fields) == 1:
        return _spell(fields[0], range(start, end), names)
    if end - start == len(fields) and not any(
        f.run and (f.run.may_be_empty or f.run.any_name) for f in fields
    ):
        return [
            one for at, field in enumerate(fields, start) for one in _spell(field, range(at, at + 1), names)
        ]
    for split, field in enumerate(fields if names else ()):
        assert names
        if field.run or not field.name:
            continue
        places = [at for at in range(start, end) if agrees(field.name, names[at])]
        if len(places) == 1:
            at = places[0]
            left = fit(fields[:split], at - start, names[start:at])
            right = fit(fields[split + 1 :], end - at - 1, names[at + 1 : end])
            return None if left is None or right is None else [*left, field, *right]
    if names and (width := _first_width(fields, list(map(fold, names[start:end])))):
        rest = fit(fields[1:], end - start - width, names[start + width : end])
        return None if rest is None else [*_spell(fields[0], range(start, start + width), names), *rest]
    return [Field("", _doubt(fields))] * (end - start)


def _first_width(fields: list[Field], names: list[str]) -> int:
    """How many of these folded names the first of several runs has; 0 if their endings do not tell."""
    runs = [field.run for field in fields if field.run and field.run.endings]
    if len(runs) < len(fields):
        return 0
    ours = [runs[0].may_have(name) for name in names]
    theirs = [any(run.may_have(name) for run in runs[1:]) for name in names]
    return sum(ours) if all(map(operator.ne, ours, theirs)) else 0


def _spell(field: Field, places: range, names: Sequence[str] | None) -> list[Field]:
    run = field.run
    if run is None:
        return [field]
    values = []
    for offset, at in enumerate(places):
        by_position = names is None or run.by_name is None or len(run.cycle) > 1 or _is_duplicate(names, at)
        values.append(
            run.cycle[offset % len(run.cycle)] if by_position or not names else run.named(names[at])
        )
    return [Field("", value) for value in values]


def _is_duplicate(names: Sequence[str], at: int) -> bool:
    """The name may be the engine's for a second column called like an earlier one."""
    stem, _, number = names[at].rpartition("_")
    return number.isdigit() and any(fold(name) == fold(stem) for name in names[:at])


def _doubt(fields: list[Field]) -> Value:
    """What a column is made of, when it is one of these but which is not known."""
    whole = union(field.value for field in fields)
    options = [value for field in fields for value in (field.run.cycle if field.run else (field.value,))]
    if all(option.sources() == whole.sources() for option in options):
        return whole
    if whole.unknowns:
        return Value({flow: None for flow in whole.flows if flow.column is None}, whole.unknowns)
    return unknown(GapCode.UNKNOWN_COLUMNS, "the query does not say how many columns its parts have")
