"""Findings as a pull-request comment, in GitHub's Markdown. It stays short whatever the project's size."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from lineage_db.answers.migration.findings import Finding
from lineage_db.text.names import display

_HEADINGS = {"BREAK": "Breaks", "TAG": "Tags", "CHANGE": "Changes", "NOTE": "Not checked"}
_NOUNS = {"BREAK": "break", "TAG": "new tag path", "CHANGE": "change", "NOTE": "note"}
_STYLES = {"BREAK": "fill:#ffd7d5,stroke:#cf222e", "CHANGE": "fill:#fff1c2,stroke:#9a6700"}
_TESTS = ("test.", "unit_test.")
_TEST_HASH = re.compile(r"\.[0-9a-f]{10}$")
_ROWS, _NAMES, _NODES, _TEXT = 15, 4, 16, 300


def comment(
    findings: Sequence[Finding], hops: Sequence[tuple[str, str]], verdict: str, short: Callable[[str], str]
) -> str:
    """`verdict` is the last line, and `short` takes the current database out of names."""
    groups = {kind: found for kind in _HEADINGS if (found := [f for f in findings if f.finding == kind])}
    counts = ", ".join(_counted(len(found), _NOUNS[kind]) for kind, found in groups.items())
    lines = [f"## Lineage check: {counts or 'no findings'}"]
    for kind, found in groups.items():
        lines += ["", f"### {_HEADINGS[kind]}", "", *(_item(each, short) for each in found[:_ROWS])]
        lines += [f"- and {len(found) - _ROWS} more"] * (len(found) > _ROWS)
    if graph := list(_graph(findings, hops, short)):
        lines += ["", "```mermaid", *graph, "```"]
    return "\n".join([*lines, *(["", _text(verdict)] if verdict else [])]) + "\n"


def downstream_summary(names: Sequence[str], show: Callable[[str], str], limit: int = _NAMES) -> str:
    """The first few objects and exposures by name, and the number of tests."""
    tests = [_TEST_HASH.sub("", name) for name in names if name.startswith(_TESTS)]
    exposures = [name for name in names if name.startswith("exposure.")]
    objects = [name for name in names if not name.startswith((*_TESTS, "exposure."))]
    parts = []
    for group, noun in ((objects, "more object"), (exposures, "more exposure")):
        parts += [*map(show, group[:limit]), *([_counted(len(group) - limit, noun)] * (len(group) > limit))]
    return ", ".join([*parts, *(map(show, tests) if len(tests) <= 2 else [_counted(len(tests), "test")])])


def _item(finding: Finding, short: Callable[[str], str]) -> str:
    column = finding.column_name and display([finding.column_name])
    subject = ".".join(filter(None, (short(finding.object_name or ""), column)))
    item = " ".join(filter(None, ("-", subject and _code(subject), _text(short(finding.message)))))
    if finding.finding == "TAG":
        item += f"<br>Path: {_code(' > '.join(map(short, finding.path)))}"
    if finding.downstream:
        item += f"<br>Downstream: {downstream_summary(finding.downstream, lambda name: _code(short(name)))}"
    return item


def _graph(
    findings: Sequence[Finding], hops: Sequence[tuple[str, str]], short: Callable[[str], str]
) -> Iterator[str]:
    """What breaks or changes, then the exposures, then the nearest of the rest, but no test that passes."""
    marks = {f.object_name: f.finding for f in reversed(findings) if f.object_name and f.finding in _STYLES}
    below = [name for each in findings for name in each.downstream if not name.startswith(_TESTS)]
    marked = list(reversed(marks))
    wanted = list(dict.fromkeys((*marked, *(name for name in below if name.startswith("exposure.")), *below)))
    ids = {name: f"n{number}" for number, name in enumerate(wanted[:_NODES])}
    if not any(source in ids and target in ids for source, target in hops):
        return
    yield "flowchart LR"
    for name, node in ids.items():
        label = re.sub(r"[^\w .-]", lambda match: f"#{ord(match[0])};", short(name)[-60:])
        yield f'  {node}["{label}"]' + (f":::{marks[name]}" if name in marks else "")
    yield from (
        f"  {ids[source]} --> {ids[target]}" for source, target in hops if source in ids and target in ids
    )
    if len(wanted) > _NODES:
        yield f'  more(["and {len(wanted) - _NODES} more"])'
    yield from (f"  classDef {kind} {style},color:#1f2328" for kind, style in _STYLES.items())


def _text(text: str) -> str:
    """Users' text stays text: it makes no link, tag, mention or emphasis."""
    plain = " ".join(text.split())
    plain = plain if len(plain) <= _TEXT else f"{plain[: _TEXT - 3]}..."
    plain = re.sub(r"[\\`*\[\]<>&~$|]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"\\{match[0]}", plain)
    return re.sub(r"[@#](?=\w)|:(?=//)|(?<=www)\.", lambda match: f"{match[0]}&#8203;", plain)


def _code(text: str) -> str:
    text = " ".join(text.split())[:_TEXT]
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
