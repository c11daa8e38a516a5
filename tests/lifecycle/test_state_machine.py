"""Random DDL, DML, transactions and reopens, held against a plain model and against plain DuckDB.

LINEAGE_DB_TEST_RUNS=2000 makes it the long run; LINEAGE_DB_TEST_SEED varies it.
"""

import copy
import itertools
import os
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import duckdb
import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import lineage_db

pytestmark = pytest.mark.slow

TABLES = st.sampled_from(["p", "q", "r", "s"])
COLUMNS = st.sampled_from(["x", "y", "z"])
VIEWS = st.sampled_from(["v", "w"])
CREATES = st.sampled_from(["TABLE", "OR REPLACE TABLE", "TABLE IF NOT EXISTS"])
PICK = st.integers(0, 11)
_ids = itertools.count()
#: How many of the answers about earlier moments had an expression, and how many had none.
_past_answers = Counter()


@dataclass
class Build:
    """One build of a table or view. Edges join the ids of builds and of columns, never names."""

    columns: dict
    id: int = field(default_factory=lambda: next(_ids))
    #: (source build, source column or None, own column or None)
    inputs: set = field(default_factory=set)
    #: For a view: the table and the column that it reads, by name.
    reads: tuple | None = None
    #: A query made it.
    is_computed: bool = False

    @classmethod
    def of(cls, *names, reads=None):
        return cls({name: next(_ids) for name in names}, reads=reads)


@dataclass
class Model:
    """Section 5 of the contract, in as few lines as it takes."""

    objects: dict = field(default_factory=dict)
    temporary: Build | None = None

    def flow(self, source, column, target, target_column, bridged=()):
        """The inputs that `target_column` gets from a column, through the builds that are bridged."""
        inputs = {(source.id, None, None), (source.id, source.columns[column], target.columns[target_column])}
        for skipped in filter(None, bridged):
            through = [(c, own) for build, c, own in inputs if build == skipped.id]
            inputs = {link for link in inputs if link[0] != skipped.id}
            inputs |= {(build, None, None) for build, _, _ in skipped.inputs if through}
            inputs |= {
                (b, c, own) for b, c, mid in skipped.inputs for read, own in through if c and mid == read
            }
        return inputs

    def edges(self):
        names = {build.id: name for name, build in self.objects.items()}
        columns = {id_: name for build in self.objects.values() for name, id_ in build.columns.items()}
        found = set()
        for name, build in self.objects.items():
            for source, column, own in build.inputs:
                if source in names and source != build.id:
                    found.add((names[source], None, name, None))
                    if column in columns and own in columns:
                        found.add((names[source], columns[column], name, columns[own]))
        return found


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, empty):
        super().__init__()
        self.folder = shutil.copytree(empty, tempfile.mkdtemp(), dirs_exist_ok=True)
        self.open()
        self.model, self.committed, self.aborted = Model(), None, False
        #: (moment, column, expression) for each formula that has been committed.
        self.past = []
        for table in "pq":
            self.create(table)

    def open(self):
        self.cons = []
        for name, module in (("plain", duckdb), ("ours", lineage_db)):
            self.cons.append(module.connect(f"{self.folder}/{name}/db.duckdb", config={"threads": 1}))

    def run(self, sql):
        """Whether the statement succeeded, as it must on both or on neither."""
        outcomes = []
        for con in self.cons:
            try:
                outcomes.append((con.execute(sql).fetchall(), str(con.description)))
            except duckdb.Error as error:
                # Suggestions are drawn from the whole catalog, our schema included.
                outcomes.append((type(error), str(error).partition("\n")[0]))
        assert outcomes[0] == outcomes[1], sql
        if not isinstance(outcomes[0][0], list) and self.committed is not None:
            try:
                self.cons[0].execute("FROM duckdb_schemas()").fetchall()
            except duckdb.TransactionException:
                self.aborted = True
        return isinstance(outcomes[0][0], list)

    def source(self, pick):
        """Mostly something that exists, so that most statements succeed."""
        builds = {**self.model.objects, **({"tmp": self.model.temporary} if self.model.temporary else {})}
        choices = [
            (name, column, build) for name, build in sorted(builds.items()) for column in build.columns
        ]
        return choices[pick * 5 % len(choices)] if choices and pick else ("nowhere", "x", None)

    @rule(table=TABLES)
    def create(self, table):
        if self.run(f"CREATE TABLE {table}(x INT, y INT)"):
            self.model.objects[table] = Build.of("x", "y")
            self.run(f"INSERT INTO {table} VALUES (1, 2)")

    @rule(
        table=TABLES,
        pick=PICK,
        how=CREATES,
        n=st.integers(1, 3),
    )
    def create_as(self, table, pick, how, n):
        name, column, source = self.source(pick)
        old = self.model.objects.get(table)
        if self.run(f"CREATE {how} {table} AS SELECT {column} + {n} AS x, 0 AS y FROM {name}") and not (
            old and "IF" in how
        ):
            new = self.model.objects[table] = Build.of("x", "y")
            new.inputs = self.model.flow(source, column, new, "x", [self.model.temporary, old])
            new.is_computed = True
            if self.committed is None:
                self.past.append((datetime.now(UTC).isoformat(), f"{table}.x", f"{column} + {n}"))
            # What a temporary table holds of this name's earlier builds is beyond the model.
            self.drop_temporary()

    @precondition(lambda self: any(build.is_computed for build in self.model.objects.values()))
    @rule(n=st.integers(4, 6), pick=PICK)
    def edit_formula(self, n, pick):
        """The same edges with another expression, which is what `as_of` must tell apart."""
        table = [name for name, build in sorted(self.model.objects.items()) if build.is_computed][-1]
        for edited in (n, n + 3):
            self.create_as(table, pick, "OR REPLACE TABLE", edited)

    def check_past(self):
        """An earlier moment gives its own expression, or none if a table was later renamed over another."""
        for moment, column, expression in self.past[-4:-1]:
            ask = """SELECT expression FROM trace_lineage(?, 'UPSTREAM', 1, as_of := ?::TIMESTAMPTZ)
                     WHERE (process->>'lineage_kind') = 'CTAS'"""
            try:
                found = set(self.cons[1].execute(ask, [column, moment]).fetchall()) - {(None,)}
            except duckdb.InvalidInputException as error:
                assert "is named" in str(error)
                found = set()
            assert found <= {(expression,)}, (moment, column)
            _past_answers[bool(found)] += 1

    @rule(pick=PICK)
    def create_temporary(self, pick):
        name, column, source = self.source(pick)
        if self.run(f"CREATE OR REPLACE TEMP TABLE tmp AS SELECT {column} AS x FROM {name}"):
            new = Build.of("x")
            new.inputs = self.model.flow(source, column, new, "x", [self.model.temporary])
            self.model.temporary = new

    def drop_temporary(self):
        if self.model.temporary and self.run("DROP TABLE tmp"):
            self.model.temporary = None

    @rule(view=VIEWS, pick=PICK)
    def create_view(self, view, pick):
        name, column, _ = self.source(pick)
        if name not in ("tmp", "v", "w") and self.run(
            f"CREATE OR REPLACE VIEW {view} AS SELECT {column} AS x FROM {name}"
        ):
            old, new = self.model.objects.get(view), Build.of("x", reads=(name, column))
            self.model.objects[view] = old if old and old.reads == new.reads else new

    @rule(table=TABLES, target_column=COLUMNS, pick=PICK)
    def insert(self, table, target_column, pick):
        name, column, source = self.source(pick)
        target = self.model.objects.get(table)
        held = self.model.temporary.inputs if name == "tmp" else ()
        if name == table or any(target and build == target.id for build, _, _ in held):
            return  # flows within one table are not get_lineage's
        if self.run(f"INSERT INTO {table}({target_column}) SELECT {column} FROM {name} LIMIT 1"):
            target.inputs |= self.model.flow(source, column, target, target_column, [self.model.temporary])

    @rule(name=TABLES | VIEWS)
    def drop(self, name):
        if self.run(f"DROP {'VIEW' if name in 'vw' else 'TABLE'} {name}"):
            del self.model.objects[name]
            self.drop_temporary()

    @rule(table=TABLES, new=TABLES)
    def rename(self, table, new):
        if self.run(f"ALTER TABLE {table} RENAME TO {new}"):
            self.model.objects[new] = self.model.objects.pop(table)

    @rule(table=TABLES, column=COLUMNS, new=COLUMNS)
    def rename_column(self, table, column, new):
        if self.run(f"ALTER TABLE {table} RENAME {column} TO {new}"):
            columns = self.model.objects[table].columns
            columns[new] = columns.pop(column)

    @rule(table=TABLES, column=COLUMNS)
    def drop_or_add_column(self, table, column):
        columns = self.model.objects[table].columns if table in self.model.objects else {}
        if column in columns:
            if self.run(f"ALTER TABLE {table} DROP {column}"):
                del columns[column]
        elif self.run(f"ALTER TABLE {table} ADD {column} INT"):
            columns[column] = next(_ids)

    @rule(table=TABLES, how=st.sampled_from(["TRUNCATE", "FROM", "SELECT error('stop') FROM"]))
    def change_no_lineage(self, table, how):
        self.run(f"{how} {table}")

    @precondition(lambda self: self.committed is None)
    @rule()
    def begin(self):
        self.run("BEGIN")
        self.committed, self.aborted = copy.deepcopy(self.model), False

    @precondition(lambda self: self.committed is not None)
    @rule(how=st.sampled_from(["COMMIT", "COMMIT", "ROLLBACK"]))
    def end(self, how):
        if not self.run(how) or how == "ROLLBACK" or self.aborted:
            self.model = self.committed
        self.committed = None

    @rule()
    def flush(self):
        self.cons[1].lineage.flush()

    @rule()
    def reopen(self):
        for con in self.cons:
            con.close()
        self.model, self.committed = self.committed or self.model, None
        self.model.temporary = None
        assert os.listdir(f"{self.folder}/ours") == ["db.duckdb"]
        self.open()

    def teardown(self):
        try:
            if self.committed is not None:
                self.end("COMMIT")
            self.check()
            self.check_past()
        finally:
            for con in self.cons:
                con.close()
            shutil.rmtree(self.folder)

    @precondition(lambda self: self.committed is None)
    @rule()
    def check(self):
        rows = self.cons[1].execute(
            "SELECT source_object_name[-1], source_column_name, target_object_name[-1], target_column_names"
            " FROM system_history.lineage_by_source"
        )
        found = set()
        for source, column, target, target_columns in rows.fetchall():
            found |= {
                (source, None, target, None),
                *((source, column, target, own) for own in target_columns or ()),
            }
        wanted, broken = self.model.edges(), set()
        for name, view in self.model.objects.items():
            table, column = view.reads or (None, None)
            if table in self.model.objects and column in self.model.objects[table].columns:
                wanted |= {(table, None, name, None), (table, column, name, "x")}
            elif view.reads:  # the view does not bind: it has a gap, and nothing is promised of its edges
                broken.add(("BROKEN_VIEW", name))
                found = {edge for edge in found if edge[2] != name}
        assert found == wanted
        gaps = (
            self.cons[1].execute("SELECT code, object_name[-1] FROM system_history.lineage_gaps").fetchall()
        )
        assert set(gaps) == broken


def test_random_lives_match_the_model_and_plain_duckdb(tmp_path, warnings):
    (tmp_path / "plain").mkdir()
    (tmp_path / "ours").mkdir()
    with lineage_db.connect(tmp_path / "ours" / "db.duckdb") as con:
        con.lineage.flush()  # setting a history up would take a third of each run

    @seed(os.environ.get("LINEAGE_DB_TEST_SEED", 0))
    def machine():
        return Lifecycle(tmp_path)

    runs = int(os.environ.get("LINEAGE_DB_TEST_RUNS", 12))
    phases = [Phase.generate]  # shrinking a failure would take hours
    chosen = settings(max_examples=runs, stateful_step_count=30, derandomize=False, phases=phases)
    run_state_machine_as_test(machine, settings=chosen)
    assert warnings() == []
    assert _past_answers[True] > _past_answers[False]
