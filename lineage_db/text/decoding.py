"""Turns the bytes of a user's file into text."""

from __future__ import annotations

import json


def decode(data: bytes, default: str = "utf-8") -> str:
    """Text with "\\n" for every line ending. Raises UnicodeDecodeError.

    The first bytes tell UTF-16, UTF-32 and marked UTF-8. Any other file is in the `default` encoding.
    """
    detected = json.detect_encoding(data)
    text = data.decode(default if detected == "utf-8" else detected)
    # Some Windows tools end a file with Ctrl-Z.
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
