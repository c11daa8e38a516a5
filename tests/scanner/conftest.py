"""Scans a few files, and shows the result in a form that is short to compare."""

import textwrap
from collections import defaultdict

import pytest

from lineage_db import scanner
from lineage_db.scanner.weave.validate import validate

DAG = """\
from airflow import DAG
from airflow.decorators import dag, task, task_group
from airflow.operators.python import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as SQL
"""


class Found:
    def __init__(self, weave):
        self.weave = weave
        self.jobs = {job.id: job for job in weave.jobs}
        self.codes = sorted({each.code for each in weave.diagnostics})
        self.places = [f"{each.code} {each.location}" for each in weave.diagnostics]
        self.edges = sorted({f"{edge.from_}>{edge.to}" for edge in weave.edges})
        self.order = sorted(f"{before}>{job.id}" for job in weave.jobs for before in job.upstream)

    def sources(self, dataset):
        """By column. A source that is only guessed by its name starts with "~"."""
        found = defaultdict(set)
        for edge in self.weave.edges:
            for lineage in edge.column_lineage if edge.to == dataset else ():
                mark = "~" if lineage.origin.confidence == 0.4 else ""
                found[lineage.to_column.column] |= {
                    f"{mark}{r.dataset}.{r.column}" for r in lineage.from_columns
                }
        return dict(found)

    def columns(self, dataset):
        """As "a=s.a b=s.a+s.b"."""
        return " ".join(
            f"{name}={'+'.join(sorted(each))}" for name, each in sorted(self.sources(dataset).items())
        )

    def steering(self, dataset):
        return {
            f"{r.dataset}.{r.column}"
            for edge in self.weave.edges
            if edge.to == dataset
            for r in edge.steering
        }

    def schema(self, dataset):
        return [field.name for each in self.weave.datasets if each.name == dataset for field in each.schema]


@pytest.fixture
def save(tmp_path):
    """Writes files below one folder, and returns it. A name that starts with "dag" gets Airflow's imports."""

    def save(files, folder="repo"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                is_dag = path.name.startswith("dag") and path.suffix == ".py"
                content = (DAG * is_dag + textwrap.dedent(content).lstrip("\n")).encode()
            path.write_bytes(content)
        return tmp_path / folder

    return save


@pytest.fixture
def scan(save):
    """Scans files, given by name, or one DAG file."""

    def scan(files, folder="repo", **options):
        weave = scanner.scan(save({"dag.py": files} if isinstance(files, str) else files, folder), **options)
        assert validate(weave) == []
        return Found(weave)

    return scan
