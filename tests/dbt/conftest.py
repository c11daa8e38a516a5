"""Small manifests written by hand. tests/clients/test_dbt_review.py holds the same code against real dbt."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from lineage_db.cli import main


class Project:
    """A project named p, in the working folder, for the database d.duckdb."""

    def __init__(self):
        self.entries = {"nodes": {}, "sources": {}, "exposures": {}}

    def source(self, name, **more):
        entry = {"identifier": name, "relation_name": f'"d"."main"."{name}"'}
        self._add("sources", f"source.p.raw.{name}", **entry | more)

    def model(self, name, sql, materialized="table", config=None, **more):
        """`{name}` in the SQL is a ref."""
        known = {key.rpartition(".")[2]: key for section in self.entries.values() for key in section}
        refs = re.findall(r"\{(\w+)\}", sql)
        relations = {ref: self.entries["sources"].get(known[ref], {}).get("relation_name") for ref in refs}
        compiled = sql.format(**{ref: named or f'"d"."main"."{ref}"' for ref, named in relations.items()})
        entry = {
            "raw_code": sql,
            "compiled_code": compiled,
            "depends_on": {"nodes": [known[r] for r in refs]},
        }
        config = {"materialized": materialized, **(config or {})}
        self._add("nodes", f"model.p.{name}", config=config, **entry | more)

    def exposure(self, name, *models):
        self._add(
            "exposures", f"exposure.p.{name}", depends_on={"nodes": [f"model.p.{each}" for each in models]}
        )

    def _add(self, section, unique_id, **entry):
        kind, *_, name = unique_id.split(".")
        common = {"resource_type": kind, "name": name, "database": "d", "schema": "main", "package_name": "p"}
        self.entries[section][unique_id] = common | {"original_file_path": f"models/{name}.sql"} | entry

    def write(self, version="v12"):
        schema = f"https://schemas.getdbt.com/dbt/manifest/{version}.json"
        Path("dbt_project.yml").write_text("name: p\n")
        Path("target").mkdir(exist_ok=True)
        metadata = {"dbt_schema_version": schema, "project_name": "p"}
        Path("target/manifest.json").write_text(json.dumps({"metadata": metadata, **self.entries}))

    def run(self, command, *options):
        self.write()
        return CliRunner().invoke(main, [command, "d.duckdb", "--dbt", ".", *options], catch_exceptions=False)

    def check(self, *options):
        """The findings, by their kind and subject."""
        rows = json.loads(self.run("check", "--json", *options).stdout.replace("d.main.", ""))
        return {" ".join(filter(None, (r["finding"], r["object_name"], r["column_name"]))): r for r in rows}


@pytest.fixture
def project(folder):
    return Project()
