"""Everyday code in each library, from a table to a table."""

import subprocess
import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from frames import chains, steps
from support import up

import lineage_db
from lineage_db.frames.trace import Trace

#: What takes more than a rule: the text of SQL.
NOT_FOLLOWED = ("sql_expr",)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, is_watching):
    """By case: the sources of its column, those with the steering ones, and its gaps."""
    folder, found = tmp_path_factory.mktemp("steps"), defaultdict(lambda: (set(), set(), []))
    cases = steps.CASES if is_watching else steps.CASES[::6]
    with lineage_db.connect() as con, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        con.execute(steps.TABLES)
        for case in cases:
            case.run(
                con, folder, f"con.execute('CREATE TABLE {case.name} AS SELECT \"{case.column}\" FROM r')"
            )
            found[case.name] = set(), set(), []
        names = [f'SELECT "{case.column}"::VARCHAR AS x FROM {case.name}' for case in cases]
        con.execute(f"CREATE VIEW every AS {' UNION ALL '.join(names)}")
        ends = "target_object_name[13:], source_object_name[13:] || '.' || source_column_name"
        for position, call in enumerate(
            ("get_lineage('every.x', 'COLUMN', 'UPSTREAM', 2)", "trace_lineage('every.x', 'UPSTREAM', 2)")
        ):
            for name, source in con.execute(
                f"SELECT {ends} FROM {call} WHERE source_column_name NOT NULL"
            ).fetchall():
                found[name][position].add(source)
        for name, message in con.execute(
            "SELECT object_name.split('.')[-1], message FROM system_history.lineage_gaps"
        ).fetchall():
            found[name][2].append(message)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("case", steps.CASES, ids=lambda case: case.name)
def test_a_step_is_exact_or_has_a_gap(recorded, is_watching, case):
    if case.name not in recorded:
        pytest.skip("where steps are not followed, a sample is enough")
    sources, traced, gaps = recorded[case.name]
    if case.sources == ["?"] or any(name in case.code for name in NOT_FOLLOWED):
        assert gaps, case.code
    elif is_watching or not gaps:
        assert (sources, gaps) == (set(case.sources), []), case.code
        assert traced >= set(case.steering), case.code


@pytest.mark.slow
def test_results_warnings_and_errors_are_the_librarys_own(watching, tmp_path):
    command = [sys.executable, str(Path(steps.__file__))]
    plain, followed = (
        subprocess.run([*command, mode, tmp_path], capture_output=True, text=True, timeout=600, check=True)
        for mode in ("plain", "followed")
    )
    assert "Warning" in plain.stdout and "KeyError" in plain.stdout
    assert (followed.stdout.splitlines(), followed.stderr) == (plain.stdout.splitlines(), plain.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("library", chains.LIBRARIES)
def test_no_influence_goes_without_an_edge_or_a_gap(watching, library):
    counts = Counter()
    assert list(chains.faults_of(library, range(100), counts)) == []
    assert counts["columns with no gap"] > 0.8 * counts["columns"]
    assert counts["comparisons"] > 10 * counts["comparisons skipped"]


@pytest.mark.parametrize("library", chains.LIBRARIES)
def test_the_chains_notice_rules_that_forget_what_steers(watching, library, monkeypatch):
    monkeypatch.setattr(Trace, "steered", lambda trace, cell, subtype: trace)
    assert " changes " in next(chains.faults_of(library, range(20), Counter()))


def test_a_method_of_a_newer_release_gives_a_gap(con, watching, monkeypatch):
    from lineage_db.frames import watch

    frame = con.sql("FROM src").df()
    for function in watch._codes[id(type(frame).sort_values.__code__)].functions.values():
        monkeypatch.setattr(function, "rule", None)
    frame.sort_values("b", inplace=True)
    con.execute("CREATE TABLE t AS FROM frame")
    messages = con.sql("SELECT DISTINCT message FROM system_history.lineage_gaps").fetchall()
    assert [message.partition(" (")[0] for (message,) in messages] == ["sort_values is not followed"]


@pytest.mark.skipif(
    sys.version_info < (3, 12), reason="3.11 has one profile function, which a profiler takes"
)
def test_debuggers_and_profilers_keep_working(con):
    import cProfile
    import pstats

    lines = []

    def tracer(frame, event, argument):
        lines.append(frame.f_code.co_name)
        return tracer

    frame, before = con.sql("FROM src").df(), sys.gettrace()
    with cProfile.Profile() as profile:
        sys.settrace(tracer)
        try:
            frame["x"] = frame["a"] + frame["b"]
        finally:
            sys.settrace(before)
    con.execute("CREATE TABLE t AS FROM frame")
    assert "__setitem__" in lines and "__setitem__" in {name for _, _, name in pstats.Stats(profile).stats}
    assert up(con, "t.x", "COLUMN") == ["src.a>t.x", "src.b>t.x"]
