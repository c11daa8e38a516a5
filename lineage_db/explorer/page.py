"""The one HTML page: the built script and style, and the data if it is to stand alone."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import os
from functools import cache
from typing import Any

#: A part of the page's data. `ui/src/data/types.ts` has the shapes.
Json = dict[str, Any]

_BUNDLE = os.path.join(os.path.dirname(__file__), "bundle")


def render(title: str, data: Json | None) -> str:
    """Without `data`, the page asks for it at URLs relative to its own."""
    script = _read("explorer.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    source = "'self'" if data is None else "'none'"
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        f"connect-src {source}; base-uri 'none'; form-action 'none'"
    )
    # No `<` is left in the data, so no name can end the element that holds it.
    embedded = to_json(data).replace("<", "\\u003c")
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html.escape(title)} · lineage</title>\n".encode("ascii", "xmlcharrefreplace").decode()
        + f'<link rel="icon" href="data:,">\n<style>{_read("explorer.css")}</style>\n</head>\n<body>\n'
        '<noscript>The lineage explorer needs JavaScript.</noscript>\n<div id="app"></div>\n'
        f'<script id="data" type="application/json">{embedded}</script>\n'
        f"<script>{script}</script>\n<!--\n{_read('LICENSES.txt')}-->\n</body>\n</html>\n"
    )


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


@cache
def _read(name: str) -> str:
    with open(os.path.join(_BUNDLE, name), encoding="utf-8") as file:
        return file.read()
