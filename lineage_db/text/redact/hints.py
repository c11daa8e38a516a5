"""The quick test for whether a text could hold a secret. Whatever a rule hides has one of these hints."""

from __future__ import annotations

import re

HIDDEN = "***"

KINDS_OF_KEY = (
    *("api", "access", "account", "private", "encryption", "decryption", "footer", "parquet", "signing"),
    *("master", "license", "subscription", "shared", "ssh", "hmac", "aes", "auth", "secret"),
)
#: Warehouses are full of `order_key`, so "key" is a hint only after one of these.
_BEFORE_KEY = (*KINDS_OF_KEY, "?", "&")
_WORDS = ("secret", "token", "bearer", "crypt", "hmac", "salt", "pepper", "cookie")
#: These also begin `passenger`, `credit` and `author`, so what follows them counts.
_STEMS = ("pass", "cred", "auth")
_STEM_AND_ENDING = r"pass(?![abd-oq-vx-z])|cred(?:ential|s)|auth(?:oriz|(?![a-z]))"
#: A text with the first of a pair is searched for the others. A single character is found the fastest.
_PAIRS = (
    ("w", ("pw", "jwt")),
    ("=", ("sig=", "signature=", "-key=")),
    ("@", ("://", "@tcp(", "thin:")),
    ("/", ("hooks.slack",)),
    ("?", ("://",)),
    ("#", ("://",)),
    ("-", ("-u ", "--user", "sk-", "glpat-", "xox")),
    ("f", ("identified", "hf_")),
    ("gh", ("ghp_", "gho_", "ghs_")),
    ("z", ("aiza",)),
    ("j", ("eyj",)),
    ("b", ("basic ", "b_pat_")),
    ("v", ("k_live_",)),
)


def may_hold_secret(text: str) -> bool:
    lowered = text.lower()
    for word in _WORDS:
        if word in lowered:
            return True
    for stem in _STEMS:
        if stem in lowered and re.search(_STEM_AND_ENDING, lowered):
            return True
    for first, others in _PAIRS:
        if first in lowered:
            for other in others:
                if other in lowered:
                    return True
    for before_key in lowered.split("key")[:-1]:
        if before_key.rstrip("_-. ").endswith(_BEFORE_KEY):
            return True
    return "AKIA" in text or "ASIA" in text
