"""Builds random queries that take structs, lists of structs and JSON apart, and put them together again.

Every value has one of six kinds, so that any expression of a kind can stand wherever that kind is wanted.
"""

import re

from lineage_db.engine.compat import IS_2

PAIR = "STRUCT(a BIGINT, b BIGINT)"
BOX = f"STRUCT(n BIGINT, pair {PAIR})"
#: A `pair_json` is a pair written as JSON, and a `box_json` a box.
COLUMNS = {"int": "c_k", "pair": "c_p", "box": "c_s", "pairs": "c_l", "pair_json": "c_j", "box_json": "c_d"}
SCHEMA = f"c_k BIGINT, c_p {PAIR}, c_s {BOX}, c_l {PAIR}[], c_j JSON, c_d JSON"
LEAVES = [
    ("c_k",),
    *((column, key) for column in ("c_p", "c_l", "c_j") for key in "ab"),
    *((column, *path) for column in ("c_s", "c_d") for path in (["n"], ["pair", "a"], ["pair", "b"])),
]


def table(data):
    """The statement that fills `src` with the given values for each of the LEAVES."""
    rows = []
    for k, pa, pb, la, lb, ja, jb, sn, sa, sb, dn, da, db in zip(*map(data.get, LEAVES), strict=True):
        rows.append(
            f"""({k}, {{a: {pa}, b: {pb}}}, {{n: {sn}, pair: {{a: {sa}, b: {sb}}}}},
            [{{a: {la}, b: {lb}}}, {{a: {la + 1}, b: {lb * 2}}}], '{{"a": {ja}, "b": {jb}}}'::JSON,
            '{{"n": {dn}, "pair": {{"a": {da}, "b": {db}}}}}'::JSON)"""
        )
    return f"CREATE OR REPLACE TABLE src ({SCHEMA}); INSERT INTO src VALUES {', '.join(rows)}"


#: For each kind, the ways to make it. `<kind>` stands for an expression of that kind, and `<key>` for a or b.
FORMS = {
    "int": [
        "(<pair>).<key>",
        "(<pair>)['<key>']",
        "struct_extract(<box>, 'n')",
        "(<int> + <int>)",
        "(<pair_json> ->> '<key>')::BIGINT",
        "(<pair_json>).<key>::BIGINT",
        "json_extract_string(<box_json>, '$.pair.<key>')::BIGINT",
        "json_extract(<box_json>, '/n')::BIGINT",
        "json_extract(<box_json>, ['n', '$.pair.<key>'])[2]::BIGINT",
        "(<pair_json> ->> (CASE WHEN <int> > 2 THEN 'a' ELSE 'b' END))::BIGINT",
        "(to_json(<pairs>) ->> '$[0].<key>')::BIGINT",
        "list_sum(list_transform(<pairs>, lambda one: one.<key>))::BIGINT",
        "len([one.a FOR one IN (<pairs>) IF one.<key> > 2])",
        "(<pair> = <pair>)::BIGINT",
    ],
    "pair": [
        "{a: <int>, b: <int>}",
        "(<box>).pair",
        f"(<int>, <int>)::{PAIR}",
        f"{{b: <int>, c: <int>}}::{PAIR}",
        f"(<pair_json>)::{PAIR}",
        """from_json(<pair_json>, '{"a": "BIGINT", "b": "BIGINT"}')""",
        "struct_insert({a: <int>}, b := <int>)",
        "struct_update(<pair>, <key> := <int>)",
        "(<pairs>)[1 + <int> % 2]",
        "(CASE WHEN <int> > 2 THEN <pair> ELSE <pair> END)",
        "coalesce(<pair>, <pair>)",
        "greatest(<pair>, <pair>)",
    ],
    "box": ["{n: <int>, pair: <pair>}", f"(<box_json>)::{BOX}", "struct_update(<box>, pair := <pair>)"],
    "pairs": [
        "[<pair>, <pair>]",
        "list_transform(<pairs>, lambda one: {a: one.b, b: one.<key> + c_k})",
        "list_filter(<pairs>, lambda one: one.<key> > 1)",
        "list_append(<pairs>, <pair>)",
        "list_sort(<pairs>)",
        f"to_json(<pairs>)::{PAIR}[]",
    ],
    "pair_json": [
        "to_json(<pair>)",
        "(<pair>)::JSON",
        "json_object('a', <int>, 'b', <int>)",
        "(<box_json> -> 'pair')",
        "(<box_json> ->> '$.pair')::JSON",
        "json_merge_patch(<pair_json>, json_object('<key>', <int>))",
    ],
    "box_json": ["to_json(<box>)", "json_object('n', <int>, 'pair', <pair_json>)"],
}
#: Queries over `<rows>` that have the same columns again.
STEPS = [
    "SELECT <columns> FROM <rows>",
    "SELECT <columns> FROM <rows> WHERE <int> > 1",
    "SELECT <columns> FROM <rows> UNION ALL SELECT <columns> FROM src",
    "SELECT * REPLACE (unnest(<pairs>) AS c_p) FROM <rows>",
    "SELECT * REPLACE ([max(<pair>) OVER (PARTITION BY <int>)] AS c_l) FROM <rows>",
]
ENDS = ["c_k, c_p", "c_s.*", "unnest(c_s, recursive := true)", "c_l, c_j", "c_d", "<int> AS x, <pair> AS y"]


class Generator:
    def __init__(self, random):
        self.random = random

    def fill(self, template, depth):
        def part(found):
            if found[1] == "key":
                return self.random.choice("ab")
            if found[1] == "columns":
                return ", ".join(
                    f"{self.fill(f'<{kind}>', depth)} AS {name}" for kind, name in COLUMNS.items()
                )
            if depth == 0 or self.random.random() < 0.3:
                return COLUMNS[found[1]]
            # DuckDB 1.5 corrupts its memory on some uses of struct_update.
            forms = [form for form in FORMS[found[1]] if IS_2 or "struct_update" not in form]
            return self.fill(self.random.choice(forms), depth - 1)

        return re.sub(r"<(?!rows)(\w+)>", part, template)

    def query(self):
        rows = "src"
        for _ in range(self.random.randint(1, 2)):
            rows = f"({self.fill(self.random.choice(STEPS), 2).replace('<rows>', rows)})"
        return f"SELECT {self.fill(self.random.choice(ENDS), 2)} FROM {rows}"
