"""Which names say that their value is a secret: `db_password` does, `password_changed_at` does not."""

from __future__ import annotations

import re
from functools import lru_cache

from lineage_db.text.redact.hints import KINDS_OF_KEY

MAX_NAME = 100

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"(?:passw(?:or)?ds?|pass_?phrase|passcode|pwd|secrets?|token|credentials?|authorization"
    rf"|(?:{'|'.join(KINDS_OF_KEY)})_?keys?|(?:api|access|auth|refresh)_?tokens"
    r"|(?:db|pg|user|admin|root|smtp|ftp|sql|proxy|redis|ssh)_?pass|(?<![a-z])(?:pw|creds|jwt|bearer))(?![a-z])"
    r"|(?<![a-z])(?:salt|pepper)$"
)
#: As column names these are mostly harmless, as settings and headers mostly not.
_SECRET_SETTING = re.compile(r"(?:^|_)(?:auth|cookies?)$|^pass$")
#: A name that ends in one of these says something about a secret.
_ABOUT = """
    address age algorithm amount at attempts balance by category chain changed class code column count
    counts created date day days decimals dir enabled endpoint error event expiration expired expires expiry
    failed field file flag format id ids idx index kind label len length limit method mode name names path
    policy position price provider reason request requested required reset result role scope scopes size
    source standard state status strength symbol time timestamp ts ttl type types updated uri url usage used
    valid version
""".split()  # noqa: SIM905
_QUESTIONS = frozenset(("is", "has", "num", "n", "max", "min", "total", "use", "needs", "forgot"))
_SECRET_IDS = ("access_key_id", "secret_id")


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def is_secret_name(name: str, *, setting: bool = False) -> bool:
    """`setting` says that the name is that of an option or a header, not of a column."""
    words = _words(name) if len(name) <= MAX_NAME else ()
    joined = "_".join(words)
    if joined.endswith(_SECRET_IDS):
        return True
    if not words or words[-1] in _ABOUT or words[0] in _QUESTIONS:
        return False
    return bool(_SECRET.search(joined) or (setting and _SECRET_SETTING.search(joined)))
