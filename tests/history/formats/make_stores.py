"""Writes `format_N.tar.xz`: one history of the installed release in each kind of store.

    file/       a database that was closed
    crashed/    a database whose process died, with the last statements only in its journal
    postgres/   a database, and a dump of its history on a server

Run it under DuckDB 1.5, once, when a format is released. It needs PostgreSQL, and `tests/` on the path.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import duckdb
from postgres_server import PostgresServer, programs_folder

import lineage_db
from lineage_db.history.tables import FORMAT_VERSION

#: Stands for the folder in the dump, since a shared history knows a database by its path.
FOLDER = "/FOLDER"
OLDER = "CREATE TABLE old_read(a INT); CREATE TABLE old_filled(a INT); CREATE TABLE old_idle(a INT)"
FIRST = """
CREATE TABLE raw(id INT, email VARCHAR, cents INT);
INSERT INTO raw VALUES (1, 'a@example.com', 100);
INSERT INTO old_filled SELECT a FROM old_read;
CREATE VIEW staged AS SELECT id, email, cents / 100 AS usd FROM raw;
"""
LAST = """
CREATE TEMP TABLE scratch AS SELECT email, usd FROM staged;
CREATE TABLE mart AS SELECT email AS who, sum(usd) AS total FROM scratch GROUP BY ALL;
ALTER TABLE mart RENAME total TO revenue;
"""


def fill(folder, *, history=None, crash=False):
    os.mkdir(folder)
    path = os.path.join(folder, "shop.duckdb")
    with duckdb.connect(path) as plain:
        plain.execute(OLDER)
    con = lineage_db.connect(path, history=history)
    con.execute(FIRST)
    con.lineage.tag("raw.email", "pii")
    con.lineage.tag("old_read", "legacy")
    con.execute(LAST)
    if crash:
        os._exit(0)
    con.close()


def dump(url):
    program = os.path.join(programs_folder(), "pg_dump")
    script = subprocess.check_output([program, "--inserts", "--no-owner", "-n", "lineage_db", url], text=True)
    lines = (line for line in script.splitlines() if line and not line.startswith(("--", "SET ", "\\")))
    return "\n".join(lines).replace(os.getcwd(), FOLDER)


if __name__ == "__main__" and sys.argv[1:] == ["crash"]:
    fill("crashed", crash=True)
elif __name__ == "__main__":
    script = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.chmod(folder, 0o755)
        os.environ.update(XDG_STATE_HOME=os.path.abspath("state"), LINEAGE_DB_HOST="here")
        fill("file")
        subprocess.run([sys.executable, script, "crash"], check=True)
        os.mkdir("server")
        with PostgresServer(Path("server").resolve()) as server:
            url = server.url(server.create_database())
            fill("postgres", history=url)
            Path("postgres/history.sql").write_text(dump(url))
        with tarfile.open(script.with_name(f"format_{FORMAT_VERSION}.tar.xz"), "w:xz") as archive:
            for name in ("file", "crashed", "postgres"):
                archive.add(
                    name, filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False)
                )
