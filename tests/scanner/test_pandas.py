"""Each case is scanned, and also run on real pandas with one input column changed at a time."""

import sqlite3
import textwrap

import pytest

DDL = "CREATE TABLE o(id INT, k TEXT, a INT, b INT); CREATE TABLE r(k TEXT, a INT, rate INT)"
INPUTS = {
    "o": {
        "id": [1, 2, 3, 4, 5],
        "k": ["x", "y", "x", "z", "y"],
        "a": [5, -3, 8, 20, 1],
        "b": [2, 7, -4, 1, 9],
    },
    "r": {"k": ["x", "y", "w"], "a": [30, 40, 50], "rate": [2, 3, 4]},
}
START = """\
import numpy as np
import pandas as pd
o = pd.read_sql("SELECT * FROM o", con)
r = pd.read_sql("SELECT * FROM r", con)
"""
END = '\nout.to_sql("out", con, index=False, if_exists="replace")\n'
ALL = "a=o.a b=o.b id=o.id k=o.k"

CASES = {
    "copy": ("out = o.copy()", ALL),
    "arithmetic": ("o['c'] = o['a'] * o.b + 1\nout = o[['id', 'c']]", "c=o.a+o.b id=o.id"),
    "overwritten": ("o['a'] = o['b']\no['b'] += o['id']\nout = o[['a', 'b']]", "a=o.b b=o.b+o.id"),
    "alias shares, copy does not": (
        "same, other = o, o.copy()\nsame['a'] = o['b']\nother['a'] = o['id']\nout = o[['a']]",
        "a=o.b",
    ),
    "casts": (
        "out = o.astype({'a': float})[['a']].assign(t=pd.to_numeric(o['b']), u=o['k'].str.upper().str[:1])",
        "a=o.a t=o.b u=o.k",
    ),
    "map over a dict": ("out = pd.DataFrame({'v': o['k'].map({'x': 1, 'y': 2}).fillna(0)})", "v=o.k"),
    "map over a lookup": (
        "o['v'] = o['k'].map(r.set_index('k')['rate'])\nout = o[['v']]",
        "v=o.k+r.k+r.rate",
    ),
    "a window on another column": (
        "o['t'] = pd.to_datetime(o['id'].abs().cumsum(), unit='D')\n"
        "out = o[['t', 'a']].rolling('4D', on='t').sum()[['a']]",
        "a=o.a+o.id",
    ),
    "windows in groups": ("out = o.groupby('k')[['a', 'b']].expanding().sum()", "a=o.a+o.k b=o.b+o.k"),
    "totals are written": ("out = o[['a', 'b']].sum()", "0=o.a+o.b"),
    "carried through a while loop": (
        "rows, last, records = [], 0, o.to_dict('records')\nwhile records:\n    row = records.pop()\n"
        "    rows.append({'v': row['a'] + last})\n    last = row['b']\nout = pd.DataFrame(rows)",
        "v=o.a+o.b",
    ),
    "empty frame, filled": ("out = pd.DataFrame()\nout['x'] = o['a']\nout['c'] = 1", "x=o.a"),
    "rename, swapping": ("out = o.rename(columns={'a': 'b', 'b': 'a'})[['a', 'b']]", "a=o.b b=o.a"),
    "rename by function": (
        "out = o[['a', 'k']].rename(columns=str.upper).add_prefix('o_')",
        "o_A=o.a o_K=o.k",
    ),
    "columns assigned": ("out = o[['a', 'b']]\nout.columns = ['x', 'y']", "x=o.a y=o.b"),
    "columns cleaned": (
        "out = o[['a', 'b']]\nout.columns = [c + '_1' for c in out.columns]",
        "a_1=o.a b_1=o.b",
    ),
    "assign in order": (
        "out = o.assign(c=lambda d: d.a + 1, e=lambda d: d['c'] * d['b'])[['c', 'e']]",
        "c=o.a e=o.a+o.b",
    ),
    "in place": (
        "o.drop(columns=['id'], inplace=True)\no.rename(columns={'a': 'x'}, inplace=True)\n"
        "del o['k']\nout = o",
        "b=o.b x=o.a",
    ),
    "drop by axis, pop, insert": (
        "out = o.drop(['id', 'k'], axis=1)\nout.insert(0, 'first', out.pop('b'))",
        "a=o.a first=o.b",
    ),
    "filters only steer": (
        "out = o[(o.a > 0) & o['k'].isin(['x', 'y'])].query('b < 100').sort_values('id')[['b']]",
        "b=o.b",
    ),
    "loc": ("o.loc[o['a'] > 4, 'b'] = o['id']\nout = o.loc[:, ['b']]", "b=o.a+o.b+o.id"),
    "iloc": ("out = o.iloc[:, 2:]", "a=o.a b=o.b"),
    "where": (
        "out = pd.DataFrame({'v': np.where(o.a > 4, o.b, 0), 'w': o.b.where(o.k == 'x', o.id)})",
        "v=o.a+o.b w=o.b+o.id+o.k",
    ),
    "eval": ("out = o.eval('c = a + b')[['c']]", "c=o.a+o.b"),
    "row lambda": (
        "o['c'] = o.apply(lambda x: x['a'] if x.b > 1 else 0, axis=1)\nout = o[['c']]",
        "c=o.a+o.b",
    ),
    "value lambda": ("o['c'] = o['k'].apply(lambda v: f'<{v}>')\nout = o[['c']]", "c=o.k"),
    "values through Python": (
        """
        import os
        def describe(row):
            kind = "-" if row.a is None or not isinstance(row.a, int) else str(row.a)
            return os.path.basename(row.k) + "b".replace("b", str(row.b)) + kind
        out = o.apply(describe, axis=1).to_frame("d")
        """,
        "d=o.a+o.b+o.k",
    ),
    "row function": (
        """
        def grade(row):
            if row["a"] > 4:
                return "high"
            return row["k"].upper()
        out = o.assign(g=o.apply(grade, axis=1))[["g"]]
        """,
        "g=o.a+o.k",
    ),
    "loop and constants": (
        """
        SUFFIX, NAMES = "_2", ["a", "b"]
        for name in NAMES:
            o[f"{name}{SUFFIX}"] = o[name] * 2
        out = o[[name + SUFFIX for name in NAMES]]
        """,
        "a_2=o.a b_2=o.b",
    ),
    "helpers": (
        """
        def add(frame, name, left, right="b"):
            frame[name] = frame[left] - frame[right]
        def keep(frame, *names):
            return frame[list(names)]
        add(o, "c", "a")
        out = o.pipe(keep, "c", "id")
        """,
        "c=o.a+o.b id=o.id",
    ),
    "merge": ("out = o.merge(r, on='k', how='left')", "a_x=o.a a_y=r.a b=o.b id=o.id k=o.k rate=r.rate"),
    "merge, outer": ("out = pd.merge(o[['k']], r[['k', 'rate']], how='outer')", "k=o.k+r.k rate=r.rate"),
    "merge, right": (
        "out = o.merge(r, how='right', on=['k'], suffixes=('', '_r'))[['k', 'a', 'a_r']]",
        "a=o.a a_r=r.a k=r.k",
    ),
    "merge on two names": (
        "out = o[['k', 'b']].merge(r.rename(columns={'k': 'key'}), left_on='k', right_on='key')",
        "a=r.a b=o.b k=o.k key=r.k rate=r.rate",
    ),
    "join": ("out = o[['k', 'b']].join(r.set_index('k'), on='k')", "a=r.a b=o.b k=o.k rate=r.rate"),
    "concat": ("out = pd.concat([o[['a', 'b']], r[['rate', 'a']]])", "a=o.a+r.a b=o.b rate=r.rate"),
    "concat sideways": ("out = pd.concat([o['b'], r[['rate']]], axis=1)", "b=o.b rate=r.rate"),
    "named aggregation": (
        "out = o.groupby('k').agg(total=('a', 'sum'), top=pd.NamedAgg('b', 'max')).reset_index()",
        "k=o.k top=o.b total=o.a",
    ),
    "aggregation by dict": ("out = o.groupby(['k'], as_index=False).agg({'a': 'mean'})", "a=o.a k=o.k"),
    "keys left in the index": ("out = o.groupby('k')[['a', 'b']].sum()", "a=o.a b=o.b"),
    "aggregated series": ("out = o.groupby('k')['a'].sum().reset_index(name='s')", "k=o.k s=o.a"),
    "size": ("out = o.groupby('k').size().reset_index(name='n')", "k=o.k"),
    "two levels of names": (
        """
        out = o.groupby("k").agg({"a": ["sum", "max"], "b": "min"})
        out.columns = ["_".join(name) for name in out.columns]
        out = out.reset_index()
        """,
        "a_max=o.a a_sum=o.a b_min=o.b k=o.k",
    ),
    "group transform": ("o['s'] = o.groupby('k')['a'].transform('sum')\nout = o[['s']]", "s=o.a+o.k"),
    "group apply": (
        "out = o.groupby('k').apply(lambda g: pd.Series({'w': (g.a * g.b).sum()})).reset_index()",
        "k=o.k w=o.a+o.b",
    ),
    "across columns": ("out = o[['a', 'b']].sum(axis=1).to_frame('s')", "s=o.a+o.b"),
    "scalar from another table": ("out = (o['a'] / r['rate'].max()).to_frame('s')", "s=o.a+r.rate"),
    "melt": ("out = o.melt(id_vars='id', value_vars=['a', 'b'])", "id=o.id value=o.a+o.b"),
    "records": (
        """
        rows = []
        for _, row in o.iterrows():
            rows.append({"x": row["a"] + 1, "y": row["k"]})
        out = pd.DataFrame(rows)
        """,
        "x=o.a y=o.k",
    ),
    "records under a condition": (
        "out = pd.DataFrame([{'x': t.a} for t in o.itertuples() if t.b > 1])",
        "x=o.a",
    ),
    "cells set in a loop": (
        """
        o["c"] = 0
        for i, row in o.iterrows():
            if row["b"] > 1:
                o.at[i, "c"] = row["a"]
        out = o[["c"]]
        """,
        "c=o.a+o.b",
    ),
    "dict from zip": (
        "o['v'] = o['k'].map(dict(zip(r['k'], r['rate'])))\nout = o[['v']]",
        "v=o.k+r.k+r.rate",
    ),
    "update": ("o.update(r[['a']])\nout = o[['a', 'b']]", "a=o.a+r.a b=o.b"),
    "string methods of columns": ("o.columns = o.columns.str.upper()\nout = o[['A']]", "A=o.a"),
    "columns to a list": ("out = o[[c for c in o.columns.tolist() if c not in ('id', 'k')]]", "a=o.a b=o.b"),
    "a frame's function uses another column": (
        "out = o[['a']].apply(lambda s: s * o['b'])",
        "a=o.a+o.b",
    ),
    "a group's function uses another column": (
        "out = o.groupby('k')['a'].transform(lambda s: s.cumsum() * o.loc[s.index, 'b']).to_frame('c')",
        "c=o.a+o.b+o.k",
    ),
    "running across": ("out = o[['a', 'b']].cumsum(axis=1)[['b']]", "b=o.a+o.b"),
    "a series changed in place": (
        "s = o['a'].copy()\nother = s.copy()\ns.update(o['b'][:2])\nout = pd.DataFrame({'s': s, 't': other})",
        "s=o.a+o.b t=o.a",
    ),
    "a series grouped": ("out = o['a'].groupby(o['k']).sum().reset_index()", "a=o.a k=o.k"),
    "named groups": ("out = o['k'].str.extract('(?P<head>.)(?P<tail>.*)')", "head=o.k tail=o.k"),
    "arrays meet by position": (
        "o[['x', 'y']] = o[['a', 'b']].values * o[['id', 'a']].values\nout = o[['x', 'y']]",
        "x=o.a+o.id y=o.a+o.b",
    ),
    "an array's rows": (
        "out = pd.DataFrame([(x[0] + x[1],) for x in o[['a', 'b']].values.tolist()], columns=['c'])",
        "c=o.a+o.b",
    ),
    "an index renamed": (
        "out = o.groupby('k')[['a']].sum().rename_axis('key').reset_index()",
        "a=o.a key=o.k",
    ),
    "an index that is a column too": (
        "o.index = o['id']\nout = o[['a']].reset_index()",
        "a=o.a id=o.id",
    ),
    "a value from the turn before": (
        """
        last, lagged = 0, []
        for row in o.itertuples():
            lagged.append(last)
            last = row.a
        out = pd.DataFrame({"c": lagged})
        """,
        "c=o.a",
    ),
    "a record edited": (
        """
        records = o.to_dict("records")
        for record in records:
            record.update(c=record.pop("a"))
            del record["k"]
        out = pd.DataFrame(records)
        """,
        "b=o.b c=o.a id=o.id",
    ),
    "a hash that is fed": (
        """
        import hashlib
        def digest(row):
            state = hashlib.sha1()
            state.update(row.k.encode())
            return state.hexdigest()
        out = o.apply(digest, axis=1).to_frame("c")
        """,
        "c=o.k",
    ),
}


def run(code, changed=None, change=None):
    con = sqlite3.connect(":memory:")
    for table, columns in INPUTS.items():
        values = {
            name: change(each) if f"{table}.{name}" == changed else each for name, each in columns.items()
        }
        con.execute(f"CREATE TABLE {table}({', '.join(values)})")
        con.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", zip(*values.values(), strict=True)
        )
    exec(code, {"con": con})
    cursor = con.execute("SELECT * FROM out")
    result = dict(
        zip([each[0] for each in cursor.description], zip(*cursor.fetchall(), strict=True), strict=True)
    )
    con.close()
    return result


def rotated(values):
    return [*values[1:], values[0]]


def altered(values):
    """All but one, so that a join still has rows."""
    return [values[0], *(each + "!" if isinstance(each, str) else each * 3 + 11 for each in values[1:])]


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_the_scan_agrees_with_what_pandas_does(scan, body, expected):
    code = START + textwrap.dedent(body) + END
    found = scan({"job.py": code, "tables.sql": DDL})
    assert (found.columns("out"), found.codes) == (expected, [])

    normal, sources = run(code), found.sources("out")
    assert found.schema("out") == list(normal)
    for name in (f"{table}.{column}" for table in INPUTS for column in INPUTS[table]):
        results = [run(code, name, change) for change in (altered, rotated)]
        moved = {column for column in normal for result in results if result.get(column) != normal[column]}
        claimed = {column for column in sources if name in sources[column]}
        assert claimed <= moved, f"{name} has no effect"
        assert moved == claimed or name in found.steering("out"), f"{name} has an effect that was missed"


def test_without_a_schema_named_columns_are_traced_and_the_others_reported(scan):
    found = scan({"job.py": START + "o['c'] = o['a'] + 1\nout = o.drop(columns='b')" + END})
    assert found.columns("out") == "a=~o.a c=o.a"
    assert found.places == ["W_NO_COLUMN_LINEAGE job.py:7"]


def test_a_column_of_two_unknown_tables_is_not_guessed(scan):
    found = scan({"job.py": START + "both = o.merge(r, on='k')\nout = both[['k', 'rate', 'a_y']]" + END})
    assert found.columns("out") == "a_y=~r.a k=o.k"
    assert found.places == ["W_AMBIGUOUS_COLUMN job.py:6"]


@pytest.mark.parametrize(
    "body",
    [
        "out = somewhere.clean(o)",
        "out = o.pivot_table(index='k', columns='id', values='a')",
        "out = o.stack()",
        "out = pd.concat([o, pd.get_dummies(o['k'])], axis=1)",
        "out = o.join(pd.json_normalize(o['k']))",
        "out = o.groupby(['id', 'k'])['a'].sum().unstack().reset_index()",
        "out = o[o.select_dtypes('number').columns]",
        "out = pd.DataFrame([somewhere.parse(row.k) for row in o.itertuples()])",
        "out = o.rename(columns=somewhere.NAMES)",
        "o[somewhere.NAME] = o['a']; out = o",
        "out = o[somewhere.NAMES]",
        "out = o.assign(**somewhere.COLUMNS)",
        "out = pd.DataFrame(somewhere.fetch())",
        "o['c'] = o.apply(somewhere.score, axis=1); out = o",
    ],
)
def test_what_cannot_be_traced_is_reported_with_its_line(scan, body):
    found = scan({"job.py": START + body + END, "tables.sql": DDL})
    assert found.places == ["W_OPAQUE_COLUMN job.py:5"]


def test_an_opaque_column_that_is_never_written_is_no_diagnostic(scan):
    assert scan({"job.py": START + "o['c'] = o[somewhere.NAME]\nout = o[['a']]" + END}).codes == []


def test_rows_handed_to_an_unknown_function_are_reported(scan):
    assert scan({"job.py": START + "print(len(o))\nsomewhere.upload(o)"}).places == ["W_OPAQUE_CALL job.py:6"]


@pytest.mark.parametrize(
    "body",
    ["o['a'][o.k == 'x'] = o.b", "session.add(thing)", "for x in o.itertuples(): queue_client.send(x.a)"],
)
def test_a_step_that_may_write_is_reported(scan, body):
    assert scan({"job.py": START + body}).places == ["W_OPAQUE_CALL job.py:5"]


@pytest.mark.parametrize(
    "body",
    [
        "execute_values(cursor, 'INSERT INTO t (x, y) VALUES %s', map(tuple, o[['a', 'b']].to_numpy()))",
        "cursor.executemany('INSERT INTO t (x, y) VALUES (%s, %s)', o[['a', 'b']].values.tolist())",
        "cursor.execute('SELECT a, b FROM o')\n"
        "other.executemany('INSERT INTO t (x, y) VALUES (?, ?)', cursor.fetchmany(500))",
        "import io\nheld = io.StringIO()\no[['a', 'b']].to_csv(held, index=False)\n"
        "cursor.copy_from(held, 't', columns=('x', 'y'))",
    ],
)
def test_rows_reach_a_table_through_a_cursor(scan, body):
    found = scan({"job.py": START + "from psycopg2.extras import execute_values\n" + body, "tables.sql": DDL})
    assert (found.columns("t"), found.codes) == ("x=o.a y=o.b", [])


def test_rows_from_elsewhere_that_a_cursor_writes_are_reported(scan):
    found = scan({"job.py": "cursor.executemany('INSERT INTO t (x) VALUES (?)', somewhere.fetch())"})
    assert found.codes == ["W_OPAQUE_COLUMN"]


def test_files_join_two_scripts(scan):
    found = scan(
        {
            "a.py": "import pandas as pd\n"
            "pd.read_parquet('s3a://lake/x.parquet').to_sql('t', con, 'mart', index=False)",
            "b.py": """
                import pandas as pd
                for chunk in pd.read_csv("./in/x.csv", usecols=["a", "b"], chunksize=10):
                    chunk.to_parquet("s3://lake/x.parquet")
            """,
        }
    )
    assert found.edges == ["in/x.csv>s3://lake/x.parquet", "s3://lake/x.parquet>mart.t"]
    assert (found.columns("mart.t"), found.codes) == ("a=s3://lake/x.parquet.a b=s3://lake/x.parquet.b", [])


def test_both_sides_of_a_run_time_condition_count(scan):
    body = "if somewhere.FLAG:\n    o['c'] = o['a']\nelse:\n    o['c'] = o['b']\nout = o[['c']]"
    assert scan({"job.py": START + body + END}).columns("out") == "c=o.a+o.b"


def test_a_test_for_none_counts(scan):
    body = "out = o.apply(lambda row: 0 if row.a is None else 1, axis=1).to_frame('c')"
    assert scan({"job.py": START + body + END}).columns("out") == "c=o.a"


def test_kinds_and_expressions_are_kept(scan):
    body = "o['c'] = o.a * 2\nout = o.groupby('k', as_index=False).agg(n=('b', 'nunique'), s=('c', 'sum'))"
    (edge,) = scan({"job.py": START + body + END}).weave.edges
    assert [(c.transform_type, c.function, c.from_columns[0].masking) for c in edge.column_lineage] == [
        ("identity", None, False),
        ("aggregation", "nunique(b)", True),
        ("aggregation", "sum(c)", False),
    ]
    assert {c.origin.confidence for c in edge.column_lineage} == {0.7}
