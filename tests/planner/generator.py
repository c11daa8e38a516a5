"""Builds random queries over random tables of small integers. Every query is deterministic in its rows."""

from dataclasses import dataclass

NAMES = ["a", "b", "c", "d", "k", "Mixed", "x y", "date"]
MACROS = """
CREATE MACRO second_of(p, q) AS q;
CREATE MACRO blend(p, q := 1) AS p * 2 + q;
CREATE MACRO above(source, col) AS TABLE FROM query_table(source) WHERE col > 0;
"""


def quote(name):
    return name if name.isalpha() else f'"{name}"'


@dataclass
class Query:
    sql: str
    columns: list


class Generator:
    """All choices come from `random`, so one seed gives one schema and one query."""

    def __init__(self, random):
        self.random = random
        self.tables = {
            f"t{n}": random.sample(NAMES, random.randint(2, 4)) for n in range(random.randint(1, 3))
        }
        self.serial = 0

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial}"

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def chance(self, share):
        return self.random.random() > 1 - share

    def expression(self, columns, depth=2):
        """An integer made of some of the given column references."""
        if depth <= 0 or self.chance(0.3):
            return self.random.choice(columns)

        def e():
            return self.expression(columns, depth - 1)

        return self.one_of(
            lambda: f"({e()} {self.random.choice('+-*')} {e()}) % 7",
            lambda: f"CASE WHEN {self.condition(columns, depth - 1)} THEN {e()} ELSE {e()} END",
            lambda: f"{self.random.choice(['coalesce', 'greatest', 'nullif', 'second_of'])}({e()}, {e()})",
            lambda: f"blend({e()}, q := {e()})",
            lambda: f"if({e()} > 1, {e()}, 0)",
            lambda: f"({e()}).abs()",
            lambda: f"CAST({e()} AS BIGINT)",
            lambda: f"({{'p': {e()}, 'q': {e()}}}).{self.random.choice('pq')}",
            lambda: f"[{e()}, {e()}][1 + abs({e()}) % 2]",
            lambda: f"list_transform([{e()}], lambda v: v + {self.random.choice(columns)})[1]",
        )

    def condition(self, columns, depth=1):
        operator = self.random.choice(["<", ">=", "<>", "="])
        return f"{self.expression(columns, depth)} {operator} {self.expression([*columns, '1'], 0)}"

    def subquery_expression(self, outer, relations):
        sql, inner = self.source(relations, 0)
        where = self.condition([*inner, *outer], 0)
        return self.one_of(
            lambda: f"(SELECT max({self.expression(inner, 1)}) FROM {sql} WHERE {where})",
            lambda: f"(EXISTS (SELECT 1 FROM {sql} WHERE {where}))::INT",
            lambda: f"({self.random.choice(outer)} IN (SELECT {self.random.choice(inner)} FROM {sql}))::INT",
        )

    def item(self, relations, depth):
        """A FROM item, its alias and its columns."""
        alias = self.fresh("s")
        if depth > 0 and self.chance(0.5):
            query = self.query(relations, depth - 1)
            return f"({query.sql}) AS {alias}", alias, query.columns
        name = self.random.choice(sorted(relations))
        if name in self.tables and self.chance(0.1):
            return (
                f"above({name}, {quote(self.random.choice(relations[name]))}) AS {alias}",
                alias,
                relations[name],
            )
        if self.chance(0.15):
            columns = self.random.sample(NAMES, len(relations[name]))
            return f"{name} AS {alias}({', '.join(map(quote, columns))})", alias, columns
        return f"{name} AS {alias}", alias, relations[name]

    def source(self, relations, depth):
        """A FROM clause, and references to its columns: qualified, and bare where that is unambiguous."""
        sql, alias, names = self.item(relations, depth)
        references, bare = [f"{alias}.{quote(name)}" for name in names], list(names)
        while self.chance(0.3) and len(references) < 8:
            right, alias, names = self.item(relations, depth)
            theirs = [f"{alias}.{quote(name)}" for name in names]
            kind = self.random.choice(["", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
            shared = [name for name in names if bare.count(name) == 1]
            key = self.random.choice(shared) if shared and self.chance(0.6) else None
            how = (
                f"USING ({quote(key)})"
                if key
                else f"ON {self.random.choice(references)} = {self.random.choice(theirs)}"
            )
            sql += f" {kind} JOIN {right} {how}"
            if kind not in ("SEMI", "ANTI"):
                references += theirs
                bare += [name for name in names if name != key]
        if self.chance(0.1):
            alias = self.fresh("s")
            sql += f", unnest(range(abs({self.random.choice(references)}) % 3)) AS {alias}(v)"
            references.append(f"{alias}.v")
        return sql, references + [quote(name) for name in bare if bare.count(name) == 1]

    def select(self, relations, depth, width):
        sql, columns = self.source(relations, depth)
        names = self.random.sample(NAMES, width)
        tail = f" WHERE {self.condition(columns)}" if self.chance(0.3) else ""
        if self.chance(0.2):
            items = [
                self.aggregate(columns) if self.chance(0.6) else self.expression(columns, 1) for _ in names
            ]
            tail += " GROUP BY ALL"
        else:
            items = [self.output(columns, relations) for _ in names]
            tail += f" QUALIFY {self.window(columns)} > 1" if self.chance(0.08) else ""
            if width > 1 and self.chance(0.2):  # The name means a column if there is one, or else the alias.
                items[0] = self.expression(columns, 1)
                items[-1] = f"{quote(names[0])} + 1"
        listed = ", ".join(f"{item} AS {quote(name)}" for item, name in zip(items, names, strict=True))
        head = "SELECT DISTINCT" if self.chance(0.1) else "SELECT"
        tail += " ORDER BY ALL LIMIT 4" if self.chance(0.1) else ""
        return Query(
            f"FROM {sql} {head} {listed}{tail}" if self.chance(0.1) else f"{head} {listed} FROM {sql}{tail}",
            names,
        )

    def output(self, columns, relations):
        if self.chance(0.1):
            return self.subquery_expression(columns, relations)
        return self.window(columns) if self.chance(0.1) else self.expression(columns)

    def aggregate(self, columns):
        value, other = self.expression(columns, 1), self.random.choice(columns)
        return self.random.choice(
            [
                f"max({value})",
                f"count({value})",
                "count(*)",
                f"min({value}) FILTER (WHERE {other} > 0)",
                f"first({value} ORDER BY {other}, {value})",
            ]
        )

    def window(self, columns):
        value, partition, order = (self.random.choice(columns) for _ in range(3))
        function = self.random.choice([f"max({value})", "rank()"])
        return f"{function} OVER (PARTITION BY {partition} ORDER BY {order})"

    def query(self, relations=None, depth=2, width=None):
        relations = relations or self.tables
        if width is not None or depth <= 0:
            return self.select(relations, depth, width or self.random.randint(1, 3))
        return self.one_of(
            lambda: self.select(relations, depth, self.random.randint(1, 4)),
            lambda: self.select(relations, depth, self.random.randint(1, 4)),
            lambda: self.set_operation(relations, depth - 1),
            lambda: self.with_cte(relations, depth - 1),
            lambda: self.starred(self.query(relations, depth - 1)),
            lambda: self.reshaped(self.query(relations, depth - 1)),
        )

    def set_operation(self, relations, depth):
        left = self.query(relations, depth)
        if self.chance(0.25):
            right = self.query(relations, depth)
            return Query(
                f"({left.sql}) UNION ALL BY NAME ({right.sql})",
                list(dict.fromkeys(left.columns + right.columns)),
            )
        sql = f"({left.sql})"
        for _ in range(self.random.randint(1, 2)):
            operator = self.random.choice(["UNION", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT ALL"])
            sql += f" {operator} ({self.query(relations, depth, min(len(left.columns), len(NAMES))).sql})"
        return Query(sql, left.columns)

    def with_cte(self, relations, depth):
        name, first = self.fresh("w"), self.query(relations, depth)
        if self.chance(0.3):
            names = list(map(quote, first.columns))
            step = ", ".join(self.expression(names, 1) for _ in names)
            body = (
                f"SELECT *, 0 AS n FROM ({first.sql}) UNION ALL SELECT {step}, n + 1 FROM {name} WHERE n < 2"
            )
            return Query(f"WITH RECURSIVE {name} AS ({body}) SELECT * EXCLUDE (n) FROM {name}", first.columns)
        main = self.query({**relations, name: first.columns}, depth)
        return Query(f"WITH {name} AS ({first.sql}) FROM ({main.sql})", main.columns)

    def starred(self, inner):
        names, picked = inner.columns, self.random.choice(inner.columns)
        others = [name for name in names if name != picked]
        value = self.expression(list(map(quote, names)), 1)
        mirrored = ", ".join(f"{quote(n)}: {quote(m)}" for n, m in zip(names, names[::-1], strict=True))
        forms = [
            (f"* REPLACE ({value} AS {quote(picked)})", names),
            (f"COLUMNS(*) + {quote(picked)}", names),
            (
                f"unnest({{{mirrored}}})",
                names,
            ),
            ("greatest(*COLUMNS(*)) AS a", ["a"]),
            (f"COLUMNS(lambda c: c = '{picked}')", [picked]),
            (f"#{len(names)} AS b", ["b"]),
            *([(f"* EXCLUDE ({quote(picked)})", others)] if others else []),
        ]
        items, columns = self.random.choice(forms)
        return Query(f"SELECT {items} FROM ({inner.sql})", columns)

    def reshaped(self, inner):
        if len(inner.columns) < 2:
            return inner
        first, second, *rest = self.random.sample(inner.columns, len(inner.columns))
        kept = [name for name in inner.columns if name in rest]
        one, two = self.fresh("p"), self.fresh("p")
        if self.chance(0.5):
            keys = f"{quote(first)} IN (0 AS {one}, 1 AS {two})"
            sql = f"PIVOT ({inner.sql}) ON {keys} USING max({quote(second)})"
            return Query(f"FROM ({sql})", [*kept, one, two])
        sql = f"UNPIVOT ({inner.sql}) ON {quote(first)}, {quote(second)} INTO NAME {one} VALUE {two}"
        return Query(f"SELECT * EXCLUDE ({one}) FROM ({sql})", [*kept, two])
