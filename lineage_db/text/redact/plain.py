"""The secrets in text of no known language: settings, headers, options, and the keys of well-known services.

Every pattern is bounded or possessive, and a search goes on where the last value ended, so time is linear.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from lineage_db.text.redact.hints import HIDDEN
from lineage_db.text.redact.names import MAX_NAME, is_secret_name
from lineage_db.text.redact.urls import without_logins

_NAME = rf"(?<![\w.-])[\w.-]{{1,{MAX_NAME}}}+"
_SETTING = re.compile(
    rf"(?P<name>{_NAME})(?:(?:\\{{0,7}}+[\"'])?\]?(?:: ?str(?= ?=))?"
    r"(?P<sign>[ \t]{0,40}+(?:=>|:=|[=!]=|<>|=|:(?!:|//))(?:\s{0,40}+(?=[\"'\[{])|[ \t]{0,40}+))"
    r"|(?P<tag>>)(?=[^<>]{1,400}+</)"
    r"|(?P<word> (?i:(?:not )?(?:in ?(?=\()|i?like (?='))))|(?P<space> {1,40}+))"
)
_QUOTED = re.compile(
    r"[bfruBFRU]{0,2}(?:(?P<fence>\"{3}|'{3}|\\{1,7}[\"'])(?P<fenced>.*?)(?:(?<!\\)(?P=fence)|\Z)"
    r"|(?P<quote>[\"'])(?P<quoted>(?:\\.|(?P=quote){2}|(?!(?P=quote)).)*+)(?:(?P=quote)|\Z))",
    re.DOTALL,
)
_BRACKET = re.compile(r"""[(\[{]|[)\]}]|"(?:\\.|[^"\\\n]){0,400}+"|'[^'\n]{0,400}+'""")
_CALLED = re.compile(r"[\w.]{0,100}+(?=[(\[{])")
# A bare value ends at a space, or where the next setting begins.
_BARE = re.compile(
    r"(?:(?i:bearer|basic|token|digest) +)?(?:[^\s&;,'\"]|['\"](?=\w)|[&;,](?![\w.-]{1,60}=|[\s'\"]|$))*+"
)
_UP_TO = {"line": re.compile(r"[^\r\n]*+"), "<": re.compile(r"[^<]*+"), ";": re.compile(r"[^;\r\n'\"]*+")}
#: Values that stand for a secret which is elsewhere, or that are patterns.
_PLACEHOLDER = re.compile(
    r"[\W_]*+|(?i:null|none|true|false|bearer)|%s|\$\d|\$\{\w+\}|\{\{.*\}\}|\{[\d:]*\}|\((?:\[|\\|\.|\?).*|\[\^.*",
    re.DOTALL,
)
_REFERENCE = re.compile(r"[A-Za-z_]\w*\.(\w+)\)*")
_FOLDER = re.compile(r"[\w*.-]{1,100}+/")
_IN_A_QUERY = ("key", "sig", "signature")
_ALIASED = re.compile(rf"(?<!\w)'(?P<value>[^'\n]{{1,400}}+)' (?i:as) \"?(?P<name>\w{{1,{MAX_NAME}}})")
_BY_SHAPE = re.compile(
    r"(?<![\w-])(?:(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}+|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|(?:gh[pos]_|github_pat_|glpat-|xox[a-z]-|sk-|[sr]k_live_|hf_)(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]++)"
    r"|(?<=PRIVATE KEY-----)(?![\"']|\Z)(?:[^-]|-(?!----))++|(?<=hooks\.slack\.com/services/)[\w/]++"
)
_AFTER_A_LEAD = re.compile(
    r"((?<![\w=])(?i:bearer) ++(?![A-Z]?[a-z]{1,11}\b)"
    r"|\bBasic ++(?=[A-Za-z0-9+/]{8})(?![A-Z]?[a-z]++\b))\w[\w.~+/=-]*+"
    r"|((?<!\S)(?:-u|--user)[ =]['\"]?[\w.@-]{1,100}+:)(?![\d$])[^\s'\"]++"
    r"|(thin:\w{1,100}+/)[^\s@]{1,200}+(?=@)|((?<![\w.-])[\w.-]{1,100}+:)[^\s@]{1,200}+(?=@tcp\()"
)
_OPEN_END = re.compile(rf"(?:(?P<name>{_NAME})[\"']? ?[=:] ?[\"']?|\b(?:Bearer|Basic) |://[^\s/:]+:)\Z")


def scrub_plain(text: str, known: Collection[str] = (), *, strict: bool = False) -> str:
    """With `strict` a setting must be written `name=value`: in SQL, `token = other` compares two columns."""
    for secret in sorted(known, key=len, reverse=True):
        if secret in text:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    if "@" in text:
        text = without_logins(text)
    text = _BY_SHAPE.sub(HIDDEN, text)
    text = _AFTER_A_LEAD.sub(lambda found: found[found.lastindex or 0] + HIDDEN, text)
    if not strict:
        text = _ALIASED.sub(_hide_aliased, text)
    return _without_settings(text, strict)


def awaits_secret(text: str) -> bool:
    """Whether what is appended to this text would be a secret, as after `password=`."""
    tail = text[-2 * MAX_NAME :]
    found = _OPEN_END.search(tail)
    return found is not None and (not found["name"] or _names_secret(tail, found))


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value) is not None


def _hide_aliased(found: re.Match[str]) -> str:
    return f"'{HIDDEN}{found[0][len(found['value']) + 1 :]}" if is_secret_name(found["name"]) else found[0]


def _without_settings(text: str, strict: bool) -> str:
    pieces, kept, position = [], 0, 0
    while setting := _SETTING.search(text, position):
        position = setting.end()
        if _names_secret(text, setting) and (span := _value(text, setting, strict)):
            start, end = span
            position = max(position, end)
            if not is_placeholder(text[start:end]):
                pieces += [text[kept:start], HIDDEN]
                kept = end
    return "".join(pieces) + text[kept:]


def _names_secret(text: str, setting: re.Match[str]) -> bool:
    name, start = setting["name"], setting.start()
    if name.lower().endswith(_IN_A_QUERY) and text.startswith("=", setting.end("name")):
        last_word = name.lower().rpartition("-")[2]
        if last_word in _IN_A_QUERY and (last_word != "key" or text.endswith(("?", "&"), 0, start)):
            return True
    return is_secret_name(name, setting=True)


def _value(text: str, setting: re.Match[str], strict: bool) -> tuple[int, int] | None:
    """Where the value of a setting begins and ends. None if no value follows the name."""
    name, sign, start = setting["name"], setting["sign"] or "", setting.end()
    is_option = name.startswith("--") and not text.startswith("-", start)
    if setting["space"] and not is_option and (strict or not text.startswith("'", start)):
        return None
    if strict and (sign != "=" or text.startswith(("'", '"'), start) or "." in name):
        return None
    if text.endswith("/", 0, setting.start()) and _FOLDER.match(text, start):
        return None  # a Hive partition
    if setting["tag"]:
        return _span(_UP_TO["<"], text, start)
    if quoted := _QUOTED.match(text, start):
        return quoted.span("fenced" if quoted["fence"] else "quoted")
    if called := _CALLED.match(text, start):
        return start, _span(_BARE, text, _bracket_end(text, called.end()))[
            1
        ] if sign == "=" else _bracket_end(text, called.end())
    before = text[max(setting.start() - 40, 0) : setting.start()].rstrip(" \t")
    if sign == "=" and before.endswith(";"):
        return _span(_UP_TO[";"], text, start)
    if sign not in ("", "=") and before[-1:] in ("", "\n") and text.startswith(sign, setting.end("name")):
        start, end = _span(_UP_TO["line"], text, start)
    else:
        start, end = _span(_BARE, text, start)
    reference = _REFERENCE.fullmatch(text, start, end)
    return None if reference and name.endswith(reference[1]) else (start, end)


def _span(pattern: re.Pattern[str], text: str, start: int) -> tuple[int, int]:
    found = pattern.match(text, start)
    return found.span() if found else (start, start)


def _bracket_end(text: str, start: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(text, start):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth == 0:
            return found.end()
    return len(text)
