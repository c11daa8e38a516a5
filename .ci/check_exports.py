"""Validates what the exporters write against the published schemas.

    python .ci/check_exports.py [--spec FOLDER] [--mermaid FOLDER]

It needs `jsonschema[format-nongpl]` and the `openlineage` extra. With `--mermaid`, a folder in which
`npm install mermaid jsdom` has run, Mermaid's own parser also reads the flowcharts.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from click.testing import CliRunner
from jsonschema import FormatChecker, validators
from openlineage.client import OpenLineageClient
from referencing import Registry, Resource

import lineage_db
from lineage_db.cli import main as cli
from lineage_db.text.names import quote

ROOT = Path(__file__).resolve().parent.parent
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
    if result.exit_code:
        sys.exit(f"lineage-db {' '.join(arguments)} failed:\n{result.output}")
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
        con.register("frame", con.sql("SELECT 1 AS a").to_arrow_table())
        con.execute("CREATE TABLE from_frame AS FROM frame")
    with lineage_db.connect("shop.duckdb", openlineage=client) as con:
        con.execute("ALTER TABLE kept RENAME TO habits")
    Path("job.py").write_text(JOB)
    run("scan", "job.py", "-o", "job.weave.json")
    return json_lines(Path("live.jsonl").read_text(encoding="utf-8"))


def check_openlineage(schemas, live):
    exported = [
        event
        for source in ("shop.duckdb", "job.weave.json")
        for event in json_lines(run("export", source, "--to", "openlineage"))
    ]
    errors = []
    for what, events in (("exported", exported), ("live", live)):
        keys = {key for event in events for key, _ in facets_of(event)}
        absent = {"schema", "sql", "parent", "lifecycleStateChange", "columnLineage"} - keys
        errors += [f"no {what} event has the facet {key}" for key in absent]
        errors += [error for event in events for error in schemas.event_errors(event)]
        print(f"openlineage: {len(events)} {what} events")
    if not schemas.event_errors({**live[0], "eventTime": "noon"}):
        errors.append("a bad eventTime passes, so formats are not checked")
    return errors


def check_openmetadata(schemas):
    bodies = json_lines(
        run("export", "shop.duckdb", "--to", "openmetadata", "--service", "duck", "--dry-run")
    )
    print(f"openmetadata: {len(bodies)} requests")
    [url] = [url for url in schemas.by_id if url.endswith("addLineage.json")]
    return [error for body in bodies for error in schemas.errors(body, url)] if bodies else ["no requests"]


def check_mermaid(folder):
    variants = [["shop.duckdb"], ["shop.duckdb", "--columns", "--indirect"], ["job.weave.json", "--columns"]]
    charts = [run("export", *variant, "--to", "mermaid") for variant in variants]
    command = ["node", "--input-type=module", "--eval", MERMAID]
    done = subprocess.run(command, input=json.dumps(charts), cwd=folder, capture_output=True, text=True)
    print(f"mermaid: {len(charts)} flowcharts")
    return [done.stderr[-2000:]] if done.returncode else []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--spec", type=Path, default=ROOT.parent / "shared/spec")
    parser.add_argument("--mermaid", type=os.path.abspath)
    arguments = parser.parse_args()
    schemas = Schemas(arguments.spec)
    if not schemas.by_id:
        sys.exit(f"{arguments.spec} holds no schemas")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        errors = check_openlineage(schemas, build()) + check_openmetadata(schemas)
        if arguments.mermaid:
            errors += check_mermaid(arguments.mermaid)
    sys.exit("\n".join(errors) or 0)


if __name__ == "__main__":
    main()
