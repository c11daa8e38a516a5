"""Ids are derived, never drawn, so that replaying an event gives the same ones."""

from __future__ import annotations

from hashlib import blake2b


def derive(*parts: object) -> str:
    """A version 8 UUID that depends on all of `parts`."""
    text = "\x1f".join(map(str, parts)).encode("utf-8", "surrogatepass")
    digits = blake2b(text, digest_size=16).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-8{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
