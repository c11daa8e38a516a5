"""SQLMesh's own command, under `lineage-db run`. It needs DuckDB 1.5."""

import re
import subprocess
import sys

import duckdb
import pytest
from support import IS_DUCKDB_2, edges, gaps

pytestmark = pytest.mark.skipif(IS_DUCKDB_2, reason="SQLMesh pins duckdb<2")

FILES = {
    "config.yaml": """
gateways:
  local:
    connection: {type: duckdb, database: shop.duckdb}
model_defaults: {dialect: duckdb, start: 2024-01-01}
""",
    "seeds/orders.csv": "id,day,quantity\n1,2024-01-02,3\n",
    "models/orders.sql": """
MODEL (name s.orders, kind SEED (path '../seeds/orders.csv'), columns (id INT, day DATE, quantity INT));
""",
    "models/lines.sql": """
MODEL (name s.lines, kind INCREMENTAL_BY_TIME_RANGE (time_column day));
SELECT id, day, quantity * 2 AS amount FROM s.orders WHERE day BETWEEN @start_date AND @end_date
""",
    "models/totals.sql": """
MODEL (name s.totals, kind FULL);
SELECT day, sum(amount) AS total FROM s.lines GROUP BY day
""",
    "apply.py": "from sqlmesh.cli.main import cli\n\nif __name__ == '__main__':\n    cli()",
}


def test_a_plan_is_traced_through_the_physical_tables(folder, monkeypatch):
    monkeypatch.setenv("SQLMESH_HOME", str(folder / "home"))
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "lineage_db", "run", "apply.py", "plan", "--auto-apply", "--no-prompts"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0 and "lineage_db:" not in done.stdout + done.stderr, done.stdout + done.stderr

    with duckdb.connect("shop.duckdb", read_only=True) as con:
        assert con.execute("SELECT total FROM s.totals").fetchall() == [(6,)]
        found = edges(con, "get_lineage('s.totals.total', 'COLUMN', 'UPSTREAM')")
        assert sorted(re.sub(r"sqlmesh__s\.s__|__\d+", "", edge) for edge in found) == [
            "lines.amount>totals.total",
            "orders.quantity>lines.amount",
            "totals.total>s.totals.total",
        ]
        assert {code for code, _ in gaps(con)} == {"IN_MEMORY_SOURCE"}  # the seed comes as a DataFrame
        for view in ("lineage_objects", "lineage_gaps"):
            assert "__temp_" not in str(con.execute(f"FROM system_history.{view}").fetchall())
