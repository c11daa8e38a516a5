"""A full `dbt run` of examples/dbt, with the plugin and without. It needs dbt-duckdb.

python benchmarks/dbt_run.py [ROUNDS]
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import compare, scratch_folder

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/dbt"


def dbt(project: str, command: str) -> None:
    program = Path(sys.executable).with_name("dbt")
    done = subprocess.run(
        [program, command],
        cwd=project,
        env={**os.environ, "DO_NOT_TRACK": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode or "lineage_db:" in done.stdout + done.stderr:
        sys.exit(done.stdout + done.stderr)


def main(rounds: int) -> None:
    for project in ("ours", "plain"):
        shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns("target", "logs", "*.duckdb*"))
    profile = Path("plain/profiles.yml")
    without_plugin, found, _ = profile.read_text().partition("      plugins:")
    assert found, "the example's profile names no plugin"
    profile.write_text(without_plugin)
    for project in ("ours", "plain"):
        dbt(project, "seed")
    compare(
        "a full dbt run of the example",
        lambda: dbt("ours", "run"),
        lambda: dbt("plain", "run"),
        rounds=rounds,
        target=1.05,
    )


if __name__ == "__main__":
    with scratch_folder():
        main(int(sys.argv[1]) if sys.argv[1:] else 15)
