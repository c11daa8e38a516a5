"""Steps that make one frame of several, or turn one on its side."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

from lineage_db.model import Subtype
from lineage_db.scanner.flow.frames import CONSTANT, Frame, union
from lineage_db.scanner.libraries.data import foreign, frame_of
from lineage_db.scanner.python.values import Arguments, as_list, is_known, text

if TYPE_CHECKING:
    from lineage_db.scanner.libraries.pandas.frame import DataFrame


def merge(left: DataFrame, call: Arguments) -> DataFrame:
    at, options = left.scan.at, call.kwargs
    right = _as_frame(left, call.get(0, "right", "other"))
    how, on = text(call.get(1, "how", default="inner")), call.get(2, "on")
    ours = left.index if options.get("left_index") else as_list(options.get("left_on", on))
    theirs = right.index if options.get("right_index") else as_list(options.get("right_on", on))
    one, other = left.frame, right.frame
    if not (ours or theirs or how == "cross" or options.get("left_index")):
        ours = theirs = [name for name in one.columns if name in other.columns]
        if one.rest or other.rest:
            one = one.with_warning("the keys of a merge are the shared columns, which are not all known", at)
    shared = [a for a, b in zip(ours, theirs, strict=False) if isinstance(a, str) and a == b]
    for side, keys in ((left, ours), (right, theirs)):
        for key in (key for key in keys if key not in shared):
            one = one.steer(
                side.item(key).cell if isinstance(key, str) else getattr(key, "cell", CONSTANT), Subtype.JOIN
            )
    one, other = one.join(other, shared, how, at)
    other = other.drop(right.index)
    one = (
        one
        if options.get("left_index") or options.get("right_index")
        else one.drop(set(left.index) - set(shared))
    )
    suffixes = [text(suffix or "") for suffix in as_list(options.get("suffixes", ("_x", "_y")))]
    clashes = [name for name in one.columns if name in other.columns]
    sides = [
        side.rename({name: name + suffix for name in clashes}, at)
        for side, suffix in zip((one, other), suffixes, strict=False)
    ]
    frame = sides[0].beside(sides[-1])
    if one.rest or other.rest:
        unseen = tuple((suffix, side) for suffix, side in zip(suffixes, (one, other), strict=False) if suffix)
        frame = replace(frame, suffixed=one.suffixed + unseen)
    if indicator := options.get("indicator"):
        matched = union(
            side.pick(key).cell for side, names in ((left, ours), (right, theirs)) for key in names
        )
        frame = frame.assign(
            indicator if isinstance(indicator, str) else "_merge", matched.through(Subtype.CONDITIONAL)
        )
    return left.like(frame, None if options.get("left_index") or options.get("right_index") else ())


def join(left: DataFrame, call: Arguments) -> DataFrame:
    on = call.get(1, "on")
    options = {
        "how": call.get(2, "how", default="left"),
        "suffixes": (call.kwargs.get("lsuffix", ""), call.kwargs.get("rsuffix", "")),
        "right_index": True,
        **({"left_on": on} if on else {"left_index": True}),
    }
    return reduce(
        lambda frame, other: merge(frame, Arguments([other], options)), as_list(call.get(0, "other")), left
    )


def concatenate(first: DataFrame, others: list[Any], *, sideways: bool) -> DataFrame:
    frames = [_as_frame(first, other).frame for other in others]
    at = first.scan.at
    return first.like(reduce(lambda a, b: a.beside(b) if sideways else a.stack(b, at), frames, first.frame))


def melt(owner: DataFrame, call: Arguments) -> DataFrame:
    kept, melted = as_list(call.get(0, "id_vars")), as_list(call.get(1, "value_vars"))
    if not is_known([kept, melted]):
        return owner.opaque("melt over columns that are known only at run time")
    values = owner.selected(melted) if melted else owner.frame.drop(kept)
    frame = owner.selected(kept).assign(text(call.get(2, "var_name", default="variable")), CONSTANT)
    cell = values.drop(owner.index).everything(owner.scan.at)
    return owner.like(frame.assign(text(call.get(3, "value_name", default="value")), cell).drop(owner.index))


def pivot(owner: DataFrame, call: Arguments) -> DataFrame:
    """The new columns are named by the data, but what they are made of is known."""
    keys = [text(key) for key in as_list(call.kwargs.get("index"))]
    inputs = [*as_list(call.kwargs.get("values")), *as_list(call.kwargs.get("columns"))]
    frame = owner.frame.opaque("the columns that a pivot makes are named at run time", owner.scan.at)
    frame = replace(frame, columns={key: owner.pick(key).cell for key in keys})
    return owner.like(
        frame.steer(union(owner.pick(name).cell for name in (*keys, *inputs)), Subtype.GROUP_BY), keys
    )


def _as_frame(like: DataFrame, value: Any) -> DataFrame:
    if isinstance(value, type(like)):
        return value
    labels = getattr(value, "index", None)
    frame: Frame = frame_of(like.scan, value) or foreign(like.scan, "a value")
    if not isinstance(labels, dict):
        return like.like(frame, ())
    return like.like(replace(frame, columns=labels | dict(frame.columns)), list(labels))


METHODS: dict[str, Callable[[DataFrame, Arguments], DataFrame]] = {
    "append": lambda owner, call: concatenate(owner, as_list(call.get(0, "other")), sideways=False),
    "combine_first": lambda owner, call: concatenate(owner, [call.get(0, "other")], sideways=False),
    "join": join,
    "melt": melt,
    "merge": merge,
    "pivot": pivot,
    "pivot_table": pivot,
}
