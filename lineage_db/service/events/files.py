"""The events in a file: one, an array, or many in a row; gzipped or not."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any, TextIO, cast

from lineage_db.service.events.values import (
    DECODER,
    TOO_MANY_VALUES,
    EventError,
    has_too_many_values,
    not_json,
)

#: The most bytes in a request's body, and the most characters in one event of a file.
MAX_BYTES = 32 * 1024 * 1024
_CHUNK = 1 << 20
_BETWEEN_EVENTS = re.compile(r"[\s,\[\]\ufeff\x1e]*")


def read_events(given: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each event with the number of its first line. An `EventError` stands in for one that is not JSON."""
    scanner, file = None, cast(Any, io.BufferedReader(cast(io.RawIOBase, given)))
    try:
        if file.peek(2)[:2] == b"\x1f\x8b":
            file = gzip.GzipFile(fileobj=file)
        encoding = json.detect_encoding(file.peek(4)[:4])
        # An undecodable byte becomes a lone surrogate, which no name may hold.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        scanner = _Scanner(io.TextIOWrapper(file, encoding, errors))
        yield from scanner.events()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        yield 1, EventError("the file", f"is damaged: {error}")
    if scanner and scanner.damage:
        yield scanner.line, EventError("the file", f"is damaged: {scanner.damage}")


class _Scanner:
    """Holds no more of the file than its longest event."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text, self._at = "", 0
        self.line = 1
        self.damage: Exception | None = None
        #: What the line of the last event began with, up to its brace.
        self._indent = ""

    def events(self) -> Iterator[tuple[int, Any]]:
        while self._reach_next():
            line = self.line
            try:
                event = self._decode()
            except (EventError, ValueError, RecursionError) as error:
                event = error if isinstance(error, EventError) else not_json(error)
                self._skip_event()
            yield line, event

    def _reach_next(self) -> bool:
        while True:
            gap = cast(re.Match[str], _BETWEEN_EVENTS.match(self._text, self._at))
            if "\n" in gap[0]:
                self._indent = gap[0].rpartition("\n")[2].lstrip("\ufeff")
            self._advance(gap.end())
            if self._at < len(self._text):
                return True
            if not self._read_more():
                return False

    def _decode(self) -> Any:
        while True:
            try:
                event, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text can mend only a fault in the last line.
                if self._text.find("\n", error.pos) >= 0:
                    raise
                if len(self._text) - self._at > MAX_BYTES:
                    raise EventError("the event", f"is longer than {MAX_BYTES} characters") from None
                if has_too_many_values(self._text[self._at :]):
                    raise EventError("the event", TOO_MANY_VALUES) from None
                if not self._read_more():
                    raise
            else:
                self._advance(end)
                return event

    def _skip_event(self) -> None:
        """Go on at the next line that opens an object, and is indented no further than this one."""
        start = re.compile(rf"\n(?=[ \t,\ufeff]{{0,{len(self._indent)}}}\{{)")
        while not (found := start.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - len(self._indent) - 1))
            if not self._read_more():
                self._advance(len(self._text))
                return
        self._advance(found.start())

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        pieces = [self._text[self._at :]]
        wanted = max(_CHUNK, len(pieces[0]))
        try:
            # In small pieces, so that all before the damage in a gzipped file is kept.
            while wanted > 0 and not self.damage and (piece := self._stream.readline(_CHUNK)):
                pieces.append(piece)
                wanted -= len(piece)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.damage = error
        self._text, self._at = "".join(pieces), 0
        return len(pieces) > 1
