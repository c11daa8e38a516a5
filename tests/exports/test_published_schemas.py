"""What the exporters write, held against the published schemas and Mermaid's own parser."""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import pyarrow
import pytest
from click.testing import CliRunner
from jsonschema import FormatChecker, validators
from openlineage.client import OpenLineageClient
from referencing import Registry, Resource
from support import ROOT, installed_tool, shared

import lineage_db
from lineage_db.cli import main as cli
from lineage_db.text.names import quote

pytestmark = pytest.mark.slow

NAMES = [
    'say "hi"',
    "a[0]{b}(c)]]>",
    "line\nbreak",
    "<b>&amp; #35; -->",
    "back\\slash",
    "`x` *y* $$1$$",
    "end",
    "direction TB",
    "a.b|c;%%d",
    "%%{init: {}}%%",
    "größe 表 🦆",
]
CHANGES = """
CREATE TEMP TABLE busy AS SELECT customer_id, count(order_id) OVER (PARTITION BY sku) AS n FROM orders;
CREATE TABLE gone AS SELECT customer_id, CASE WHEN n > 1 THEN 'often' END AS kind FROM busy ORDER BY n;
CREATE TABLE kept AS FROM gone;
UPDATE kept SET kind = customer_id::VARCHAR;
DROP TABLE gone;
ALTER TABLE kept RENAME kind TO habit;
"""
JOB = (
    "import duckdb\nduckdb.connect('x.duckdb').execute('CREATE TABLE clean AS SELECT a + b AS c FROM raw')\n"
)
MERMAID = """
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");
for (const text of JSON.parse(readFileSync(0, "utf8"))) await mermaid.parse(text);
if (await mermaid.parse('flowchart LR\\n a["x"y"] --> ', { suppressErrors: true })) throw Error("no check");
"""


class Schemas:
    def __init__(self, folder):
        self.by_id = {s["$id"]: s for s in (json.loads(p.read_bytes()) for p in folder.rglob("*.json"))}
        self.registry = Registry().with_resources(
            (url, Resource.from_contents(schema)) for url, schema in self.by_id.items()
        )
        self.formats = FormatChecker(["date-time", "uri", "uuid"])

    def errors(self, value, url):
        validator = validators.validator_for(self.by_id[url.partition("#")[0]])
        found = validator({"$ref": url}, registry=self.registry, format_checker=self.formats).iter_errors(
            value
        )
        return [f"{url}: {error.json_path}: {error.message[:200]}" for error in found]

    def event_errors(self, event):
        """The core schema checks only two fields of a facet, so each is also held against its own."""
        errors = self.errors(event, event["schemaURL"].partition("#")[0]) + self.errors(
            event, event["schemaURL"]
        )
        for key, facet in facets_of(event):
            file = facet["_schemaURL"].partition("#")[0]
            if key != "tags":  # the official client's own
                errors += self.errors(facet, facet["_schemaURL"])
                if not key.startswith("lineage_db_") and key not in self.by_id[file]["properties"]:
                    errors.append(f"{file} is not the schema of the facet {key}")
        return errors


def facets_of(event):
    owners = [event.get(key, {}) for key in ("run", "job", "dataset")]
    for owner in (*owners, *event.get("inputs", ()), *event.get("outputs", ())):
        yield from owner.get("facets", {}).items()


def run(*arguments):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def build():
    """Makes shop.duckdb and job.weave.json, and gives the events that were sent meanwhile."""
    shutil.copytree(ROOT / "examples/shop/data", "examples/shop/data")
    transport = {"type": "file", "log_file_path": "live.jsonl", "append": True}
    client = OpenLineageClient(config={"transport": transport})
    with lineage_db.connect("shop.duckdb", openlineage=client) as con:
        with con.lineage.job("nightly"):
            con.execute((ROOT / "examples/shop/pipeline.sql").read_text())
        con.execute(CHANGES)
        for name in map(quote, NAMES):
            con.execute(f"CREATE TABLE {name} AS SELECT email AS {name} FROM customers")
        con.register("frame", pyarrow.table({"a": [1]}))
        con.execute("CREATE TABLE from_frame AS FROM frame")
    with lineage_db.connect("shop.duckdb", openlineage=client) as con:
        con.execute("ALTER TABLE kept RENAME TO habits")
    Path("job.py").write_text(JOB)
    run("scan", "job.py", "-o", "job.weave.json")
    return json_lines(Path("live.jsonl").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    with contextlib.chdir(folder):
        return folder, build()


@pytest.fixture
def live(built, monkeypatch):
    """The live events. The working directory has the database and the weave."""
    monkeypatch.chdir(built[0])
    return built[1]


@pytest.fixture(scope="module")
def schemas():
    return Schemas(shared("spec"))


def test_openlineage_events_are_valid(schemas, live):
    exported = [
        *json_lines(run("export", "shop.duckdb", "--to", "openlineage")),
        *json_lines(run("export", "job.weave.json", "--to", "openlineage")),
        *json_lines(run("export", "job.weave.json", "--to", "openlineage", "--as-runs")),
        *json.loads(run("export", "shop.duckdb", "--to", "ol")),
        *json.loads(run("export", "job.weave.json", "--to", "ol")),
    ]
    for events in (exported, live):
        keys = {key for event in events for key, _ in facets_of(event)}
        assert keys >= {"schema", "sql", "parent", "lifecycleStateChange", "columnLineage"}
        assert [error for event in events for error in schemas.event_errors(event)] == []
    assert schemas.event_errors({**live[0], "eventTime": "noon"}), "formats are not checked"


def test_openmetadata_edges_are_valid(schemas, live):
    bodies = json_lines(
        run("export", "shop.duckdb", "--to", "openmetadata", "--service", "duck", "--dry-run")
    )
    [url] = [url for url in schemas.by_id if url.endswith("addLineage.json")]
    assert bodies and [error for body in bodies for error in schemas.errors(body, url)] == []


def test_mermaid_parses_our_flowcharts(live):
    folder = installed_tool("mermaid")
    variants = [["shop.duckdb"], ["shop.duckdb", "--columns", "--indirect"], ["job.weave.json", "--columns"]]
    charts = [run("export", *variant, "--to", "mermaid") for variant in variants]
    command = ["node", "--input-type=module", "--eval", MERMAID]
    done = subprocess.run(command, input=json.dumps(charts), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
