"""The arrays under a frame, for the changes that no watched call shows."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineage_db.algebra import Cell, union
from lineage_db.frames import source, store
from lineage_db.frames.calls import Call
from lineage_db.frames.trace import Trace, doubt

#: A large array's sum is taken in this many lanes: a prime, so that moving its items changes the lanes.
_LANES = 4093
#: A large array is checked before so many calls, and after that only when a frame is written.
_LARGE, _CHECKS_OF_LARGE = 1 << 18, 2


def copies_on_write() -> bool:
    """Without it, a write to one frame or column also changes those that share its memory."""
    return int(pd.__version__.partition(".")[0]) >= 3 or pd.options.mode.copy_on_write is True


def arrays_of(values: Any) -> list[Any]:
    """The numpy arrays that hold a column's values. Arrow's cannot be written to."""
    if isinstance(values, np.ndarray):
        return [values]
    parts = (getattr(values, name, None) for name in ("_ndarray", "_data", "_mask"))
    return [] if hasattr(values, "_pa_array") else [part for part in parts if isinstance(part, np.ndarray)]


def _columns(frame: Any) -> Iterator[tuple[int, Any, Any]]:
    """Each column's position, block and values."""
    for block in frame._mgr.blocks:
        if frame.ndim == 1:
            yield 0, block, block.values
        else:
            for row, position in enumerate(block.mgr_locs):
                yield position, block, block.values[row] if block.values.ndim == 2 else block.values


def checksum(array: Any) -> int:
    if array.dtype.hasobject:
        data = np.frombuffer(array.tobytes(), np.uint8)
    else:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    whole = len(data) - len(data) % (8 * _LANES)
    lanes = data[:whole].view(np.uint64).reshape(-1, _LANES).sum(axis=0).data if whole else b""
    return zlib.crc32(data[whole:].data, zlib.crc32(lanes))


def _mark(values: Any) -> Any:
    """Where a column's values are and what they are; None if that cannot be told."""
    if hasattr(values, "_pa_array"):
        return id(values._pa_array)  # it is immutable, and the seal keeps it alive
    return [(array.ctypes.data, array.shape, checksum(array)) for array in arrays_of(values)] or None


class _Sealed(NamedTuple):
    label: Any
    block: weakref.ref[Any]
    mark: Any


class Seal:
    """The columns of a frame whose calls are not watched, as they began."""

    def __init__(self, frame: Any) -> None:
        labels = frame.columns.tolist()
        found = sorted(_columns(frame), key=lambda column: column[0])
        self._columns = [
            _Sealed(labels[at], weakref.ref(block), _mark(values)) for at, block, values in found
        ]
        # While this shares their memory, pandas moves a column that is written to, even with equal values.
        self._held = [frame.copy(deep=False), *(getattr(values, "_pa_array", None) for _, _, values in found)]

    def unchanged(self, frame: Any) -> list[int | None]:
        labels = frame.columns.tolist()
        found: list[int | None] = [None] * len(labels)
        blocks = set()
        for position, block, values in _columns(frame):
            mark = _mark(values)
            blocks.add(id(block))
            for at, old in enumerate(self._columns):
                if mark and old.mark == mark and (old.block() is block or old.label == labels[position]):
                    found[position] = at
        # A block is split when one of its columns is replaced. If none looks changed, any may have been.
        gone = [at for at, old in enumerate(self._columns) if id(old.block()) not in blocks]
        for at in gone:
            if all(each in found for each in gone if self._columns[each].block is self._columns[at].block):
                found = [
                    None
                    if each is not None and self._columns[each].block is self._columns[at].block
                    else each
                    for each in found
                ]
        return found


class _Exposed:
    """An array under a frame, of which the user's code has a view that can be written to."""

    def __init__(self, array: Any, message: str) -> None:
        root = array
        while isinstance(root.base, np.ndarray):
            root = root.base
        self.root = weakref.ref(root)
        self.message = message
        self.checks = _CHECKS_OF_LARGE if array.nbytes > _LARGE else -1
        self._view = array.shape, array.dtype, array.ctypes.data - root.ctypes.data, array.strides
        self.checksum = checksum(array)

    def array(self) -> Any:
        root = self.root()
        if root is None:
            return None
        shape, dtype, offset, strides = self._view
        start = root.ravel("K")[offset // root.itemsize :]
        return np.lib.stride_tricks.as_strided(
            start if dtype == root.dtype else start.view(dtype), shape, strides
        )


#: By address.
EXPOSED: dict[int, _Exposed] = {}
_MOST_EXPOSED = 64


def expose(call: Call) -> None:
    """A call has given the user's code a frame's values."""
    for array in arrays_of(call.result):
        if array.flags.writeable and array.size and _shared(call.subject, [array]):
            message = call.describe("a write to the array that was handed out")
            if source.is_result_written_to(call.caller):  # a checksum would miss a write of equal values
                _add_to_sharers([array], doubt(message, is_bounded=False), None)
            if array.ctypes.data not in EXPOSED and len(EXPOSED) >= _MOST_EXPOSED:
                del EXPOSED[next(iter(EXPOSED))]
            EXPOSED[array.ctypes.data] = _Exposed(array, message)


def check_exposed(*, is_final: bool = False) -> Cell | None:
    """Put a doubt on the columns that were written through an array. A late find is returned as well."""
    late = None
    for address, exposed in list(EXPOSED.items()):
        if exposed.root() is None:
            del EXPOSED[address]
        elif is_final or exposed.checks:
            array = exposed.array()
            if (now := checksum(array)) != exposed.checksum:
                exposed.checksum, cell = now, doubt(exposed.message, is_bounded=False)
                late = cell if exposed.checks == 0 else late
                _add_to_sharers([array], cell, None)
            exposed.checks -= exposed.checks > 0
    return late


def after_write(frame: Any, before: Trace, after: Trace) -> None:
    """A watched call has written to a frame, and without copy-on-write to all that share its memory."""
    for position, _, values in _columns(frame):
        if position < len(before.cells) and after.cells[position] != before.cells[position]:
            cell, arrays = after.cells[position], arrays_of(values)
            _add_to_sharers(arrays, cell, frame)
            label, owner = getattr(frame, "_cacher", None) or (None, lambda: None)
            parent: Any = owner()
            if type(trace := store.get(parent)) is Trace and label in parent.columns:
                _add(parent, trace, [parent.columns.get_loc(label)], cell)


def accept_writes() -> None:
    """What a watched call has just written is accounted for."""
    for exposed in EXPOSED.values():
        if exposed.checks and (array := exposed.array()) is not None:
            exposed.checksum = checksum(array)


def _shared(frame: Any, arrays: list[Any]) -> list[int]:
    return [
        position
        for position, _, values in _columns(frame)
        if any(np.shares_memory(own, array) for own in arrays_of(values) for array in arrays)
    ]


def _add_to_sharers(arrays: list[Any], cell: Cell, but: object) -> None:
    for frame, trace in store.items():
        if isinstance(frame, pd.Series | pd.DataFrame) and frame is not but and type(trace) is Trace:
            _add(frame, trace, _shared(frame, arrays), cell)


def _add(frame: Any, trace: Trace, positions: list[int], cell: Cell) -> None:
    if positions:
        store.put(
            frame,
            trace.with_cells(
                union([old, cell]) if at in positions else old for at, old in enumerate(trace.cells)
            ),
        )
