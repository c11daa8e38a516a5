"""A value's steps -> the text of its logic: its expression, then what the names in that stand for."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from lineage_db.model import ColumnLogic, Condition
from lineage_db.planner.context import Context
from lineage_db.planner.values.flows import Clause, Field, LogicStep
from lineage_db.text.names import display

#: Past this length, a digest stands for the rest of a column's logic.
_MAX_LENGTH = 4_000


def of_columns(context: Context, fields: Iterable[Field]) -> tuple[ColumnLogic, ...]:
    """A column that is assigned more than once, as by a MERGE, has all its expressions."""
    steps: dict[str, list[LogicStep]] = {}
    for field in fields:
        if field.name:
            steps.setdefault(field.name, []).extend(field.value.steps)
    return tuple(ColumnLogic(name, _column_text(context, found)) for name, found in steps.items())


def of_clauses(context: Context, clauses: Iterable[Clause]) -> tuple[Condition, ...]:
    """A clause of a subquery is left out if another clause's text holds it."""
    clauses = list(clauses)
    steps = (clause.as_written or clause.step for clause in clauses)
    shown = {id(part) for step in steps for part in step.parts if isinstance(part, exp.Expr)}
    return tuple(
        Condition(
            clause.subtype,
            "; ".join(_lines(context, [clause.step])),
            "; ".join(_lines(context, [clause.as_written])) if clause.as_written else None,
        )
        for clause in clauses
        if not _is_within(clause.node, shown)
    )


def _column_text(context: Context, steps: list[LogicStep]) -> str | None:
    lines = _lines(context, steps)
    text = "; ".join(lines)
    if len(text) <= _MAX_LENGTH:
        return text or None
    context.literals.fix_all()
    kept, length = [], 0
    for line in lines:
        length += len(line)
        if length > _MAX_LENGTH:
            break
        kept.append(line)
    from hashlib import sha256

    # Written as a string, so that it is blanked where the literals that went into it are.
    return "; ".join([*kept, f"digest = '{sha256(text.encode(errors='replace')).hexdigest()[:16]}'"])


def _lines(context: Context, steps: Iterable[LogicStep]) -> list[str]:
    """The expression itself, then one definition for each step that feeds it, nearest first."""
    pending = _alternatives(steps)
    first = _either(context, pending)
    if not any(used.parts or used.inputs for step in pending for used in step.inputs):
        return [first]
    lines = {_key("", pending): first}
    seen = set(pending)
    for step in pending:
        nodes = {id(part) for part in step.parts if isinstance(part, exp.Expr)}
        for used in step.inputs:
            if used in seen or not (used.parts or used.inputs):
                continue
            seen.add(used)
            meanings = _alternatives([used])
            pending += (meaning for meaning in meanings if meaning is used or meaning not in seen)
            seen.update(meanings)
            key = _key(used.name, meanings)
            if key not in lines and not all(_is_shown(meaning, nodes) for meaning in meanings):
                lines[key] = f"{used.name} = " * bool(used.name) + _either(context, meanings)
    return list(lines.values())


def _alternatives(steps: Iterable[LogicStep]) -> list[LogicStep]:
    """The stored columns and the computations that steps come to, once references are followed."""
    found: list[LogicStep] = []
    for step in steps:
        found += [step] if step.parts or not step.inputs else _alternatives(step.inputs)
    return list(dict.fromkeys(found))


def _either(context: Context, steps: list[LogicStep]) -> str:
    distinct = {_identity(step): step for step in steps}.values() if len(steps) > 1 else steps
    return " | ".join([_text(context, step) for step in distinct])


def _text(context: Context, step: LogicStep) -> str:
    if not step.parts:
        return display((step.name,))
    return "".join(part if isinstance(part, str) else context.shown(part) or "..." for part in step.parts)


def _key(name: str, steps: list[LogicStep]) -> tuple[object, ...]:
    return name, *dict.fromkeys(map(_identity, steps))


def _identity(step: LogicStep) -> object:
    """Equal for the steps of one piece of SQL, which a recursive CTE or a macro resolves many times."""
    return tuple(part if isinstance(part, str) else id(part) for part in step.parts) or step.name


def _is_shown(step: LogicStep, nodes: set[int]) -> bool:
    own = [part for part in step.parts if isinstance(part, exp.Expr)]
    return bool(own) and all(id(node) in nodes or _is_within(node, nodes) for node in own)


def _is_within(node: exp.Expr, nodes: set[int]) -> bool:
    parent = node.parent
    while parent is not None and id(parent) not in nodes:
        parent = parent.parent
    return parent is not None
