"""`groupby` and what follows it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from lineage_db.model import Subtype
from lineage_db.scanner.flow.frames import CONSTANT, Cell, Frame, Rest, union
from lineage_db.scanner.libraries import methods
from lineage_db.scanner.libraries.data import (
    OTHER_COLUMNS,
    Levels,
    Row,
    Values,
    applied,
    called,
    combine,
    is_function,
)
from lineage_db.scanner.python.values import Arguments, Symbol, SymbolicObject, as_list, text

if TYPE_CHECKING:
    from lineage_db.scanner.libraries.pandas.frame import DataFrame


@dataclass(eq=False)
class Groups(SymbolicObject):
    """The result of `groupby`."""

    owner: DataFrame
    keys: dict[str, Cell]
    as_index: bool
    #: A name or a list of them, once columns have been picked.
    selection: Any = None

    @classmethod
    def of(cls, owner: DataFrame, call: Arguments) -> Groups:
        keys = {}
        for key in as_list(call.get(0, "by", "level")):
            if isinstance(key, Symbol) and key.arguments and "key" in key.arguments.kwargs:  # pd.Grouper
                key = owner.pick(key.arguments.kwargs["key"]).derived()
            values = key if isinstance(key, Values) else owner.pick(key)
            keys[values.name or text(key)] = values.cell
        return cls(owner, keys, call.kwargs.get("as_index") is not False)

    def attribute(self, name: str) -> Any:
        return self.item(name)

    def item(self, key: Any) -> Any:
        return replace(self, selection=key)

    def elements(self) -> Sequence[Any]:
        return [(Values(self.owner.scan, union(self.keys.values()), self.owner.frame), self.owner)]

    def invoke(self, name: str, call: Arguments) -> Any:
        owner, first = self.owner, call.get(0, "func")
        if name in ("size", "value_counts") and (name == "size" or self.selection is None):
            return self._result({"size": CONSTANT}, series=True)
        if name in ("agg", "aggregate", *methods.AGGREGATES) and name != "value_counts":
            return self._aggregate(
                first if name.startswith("agg") else name, call.kwargs if name.startswith("agg") else {}
            )
        if name in ("transform", "cumcount", "ngroup", "fillna", *methods.RUNNING):
            return self._window(name, call)
        if name in ("head", "tail", "nth", "sample", "filter"):
            test = applied(owner.scan, first, Arguments([owner])) if name == "filter" else None
            return owner.filtered([test, Values(owner.scan, union(self.keys.values()), owner.frame)])
        if name == "apply" and is_function(first):
            result = applied(owner.scan, first, Arguments([self._selected()]))
            if isinstance(result, Values):
                return self._result(
                    {text(self.selection or 0): result.cell.through(Subtype.AGGREGATION)}, series=True
                )
            if isinstance(result, Row):
                return self._result(
                    {n: c.through(Subtype.AGGREGATION) for n, c in result.frame.columns.items()}
                )
        return owner.opaque(f"groupby().{name}")

    def _selected(self) -> Any:
        return self.owner if self.selection is None else self.owner.item(self.selection)

    def _columns(self) -> list[Any]:
        return as_list(self.selection) or [name for name in self.owner.names() if name not in self.keys]

    def _cell(self, column: Any, how: Any) -> Cell:
        if how == "size":
            return CONSTANT
        values = self.owner.pick(column)
        if is_function(how) and not isinstance(how, Symbol):
            values = combine(values.scan, [applied(values.scan, how, Arguments([values]))])
        cell = values.cell.through(Subtype.AGGREGATION, isinstance(how, str) and how in methods.COUNTS)
        return replace(cell, expression=f"{_label(how)}({text(column)})")

    def _aggregate(self, how: Any, named: dict[str, Any]) -> Any:
        single = isinstance(self.selection, str)
        if how is None:
            pairs = {name: (self.selection, each) if single else _pair(each) for name, each in named.items()}
        elif single and isinstance(how, list):
            pairs = {_label(each): (self.selection, each) for each in how}
        elif isinstance(how, Symbol) and how.root not in ("numpy", "pandas"):
            return self.owner.opaque("an aggregation that is known only at run time")
        else:
            plan = how if isinstance(how, dict) else dict.fromkeys(self._columns(), how)
            nested = any(isinstance(each, list) for each in plan.values())
            pairs = {
                Levels(text(column), _label(each)) if nested else text(column): (column, each)
                for column, functions in plan.items()
                for each in as_list(functions)
            }
        cells = {name: self._cell(*pair) for name, pair in pairs.items()}
        return self._result(cells, series=single and how is not None and not isinstance(how, list))

    def _result(self, cells: dict[str, Cell], *, series: bool = False) -> Any:
        owner = self.owner
        frame: Frame = owner.frame.steer(union(self.keys.values()), Subtype.GROUP_BY)
        if series and self.as_index and len(cells) == 1:
            ((name, cell),) = cells.items()
            return Values(owner.scan, cell, frame, name).but(index=self.keys)
        others = cells.pop(OTHER_COLUMNS, None)
        gone = frozenset[str]().union(*(rest.without for rest in frame.rest))
        frame = replace(frame.only(self.keys | cells), rest=(Rest(others, gone),) if others else ())
        return owner.like(frame, list(self.keys) if self.as_index else ())

    def _window(self, name: str, call: Arguments) -> Any:
        owner = self.owner
        partition = Values(owner.scan, union(self.keys.values()).through(Subtype.WINDOW), owner.frame)
        if name in ("cumcount", "ngroup"):
            return partition
        frame = owner.selected(self._columns())
        for column in self._columns():
            own = owner.pick(column)
            given = [called(owner.scan, each, own) for each in call.values()]
            if name == "rolling" and call.kwargs.get("on") is not None:
                given.append(owner.pick(call.kwargs["on"]))
            values = combine(owner.scan, [own, partition, given], Subtype.AGGREGATION)
            if isinstance(self.selection, str):
                return values
            frame = owner.assigned(frame, column, values)
        return owner.like(frame).as_windows() if name in methods.WINDOWS else owner.like(frame)


def _pair(named: Any) -> tuple[Any, Any]:
    """A named aggregation: a tuple, or pd.NamedAgg."""
    call = named.arguments if isinstance(named, Symbol) and named.arguments else Arguments(as_list(named))
    return call.get(0, "column"), call.get(1, "aggfunc")


def _label(function: Any) -> str:
    return (
        function.name if isinstance(function, Symbol) else getattr(function, "label", None) or text(function)
    )
