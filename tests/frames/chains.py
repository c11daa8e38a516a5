"""Random chains of steps in each library, checked by changing one source column at a time.

python tests/frames/chains.py COUNT [LIBRARY...]
python tests/frames/chains.py SEED,SEED, [LIBRARY...]
"""

import linecache
import random
import re
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lineage_db.algebra import union
from lineage_db.frames import following, values
from lineage_db.frames.trace import Result

ROWS = 9
SOURCES = {"d": ("k", "a", "b", "c", "e"), "u": ("k", "a", "x")}

# X, Y and Z stand for columns of `d`, T for a new or an old one, and N for a small number.
PANDAS = """
d[T] = d[X] * d[Y] + N
d[T] = d[X].where(d[Y] > N, d[Z])
d[T] = np.where(d[X] > d[Y], d[Z], N)
d[T] = np.maximum(d[X], d[Y]).clip(upper=d[Z].max())
d[T] = d[X] - float(d[Y].mean())
m = d[X].max() - d[Y].min(); d[T] = d[Z] * m
m = int(d[X].sum()) % 3; d = d.assign(**{T: m})
d = d.assign(t=lambda f: f[X] + f[Y].shift(1))
d[T] = [x + y for x, y in zip(d[X], d[Y])]
d[T] = [1 if x > N else 0 for x in d[X]]
d[T] = d[X].to_numpy() + d[Y].values
d[T] = d[X].map(lambda x: x * 2)
top = d[Y].max(); d[T] = d[X].apply(lambda x: x / (top + 1))
d[T] = d.apply(lambda row: row[X] if row[Y] > N else row[Z], axis=1)
d[T] = d[X].map(u.groupby("k")["x"].sum())
d[T] = d[X].map(dict(zip(u["k"], u["x"])))
d[T] = d[X].isin(u[u["x"] > N]["k"]).astype(int)
d[T] = d[[X, Y]].sum(axis=1)
d[T] = d[X].fillna(d[Y])
d[T] = d[X].cumsum()
d[T] = d[X].rank(method="first")
d[T] = d[X].rolling(2).mean()
d[T] = d.sort_values(Y)[X].cumsum()
d[T] = d.sort_values(Y)[X]
d[T] = d.sort_values(Y)[X].values
d[T] = d.sort_values(Y)[X].reset_index(drop=True)
d[T] = d.sort_values(Y).head(4)[X]
d[T] = d.sort_values(Y).drop_duplicates(Z)[X]
d[T] = d.sort_values(Y)[X].shift(1) + d[Z]
d[T] = d[Z] + d.sort_values(Y)[X].diff()
d[T] = d[d[Y] > N][X]
d[T] = d[Z] + d[d[Y] > N][X]
d[T] = d[d[Y] > N][X].sum()
d[T] = len(d[d[Y] > N])
d[T] = d[d[Y] > N].shape[0]
d[T] = u["x"]
d[T] = d.index
d[T] = d[X].idxmax()
d[T] = d.groupby(X)[Y].transform("sum")
d[T] = d.groupby(d[X] > N)[Y].shift(1)
d[T] = d.groupby(X).cumcount()
d[T] = d.groupby(X)[Y].transform(lambda s: s - s.mean())
d[T] = pd.cut(d[X], 3, labels=False)
d[T] = d.duplicated([X]).astype(int)
d[T] = d[X].astype(str).str.len()
d[T] = d.eval(f"{X} + {Y}")
d.loc[d[X] > N, T] = d[Y]
d.loc[d[X] > N, Y] = N
d.loc[d[d[X] > N].index, Y] = N
d.loc[d[X].idxmax(), Y] = N
d.iloc[0, 1] = d[X].iloc[-1]
d[X] += d[Y]
d[d[X] > N] = 0
d[[X, Y]] = d[[Y, X]]
d[X].values[0] = d[Y].values[1]
d[X].array[0] = d[Y].iloc[1]
s = d[X]; s.iloc[0] = d[Y].iloc[1]
d[X].mask(d[Y] > N, 0, inplace=True)
part = d.iloc[:3]; part.iloc[0, 0] = d[X].max()
d.update(u)
d.insert(0, "i", d[X] + 1)
d.columns = list(reversed(d.columns))
d.rename(columns={X: Y, Y: X}, inplace=True)
d = d.drop(columns=X)
d = d[[X, Y, Z]].copy()
d = d[d[X] > N].copy()
d = d.query(f"{X} >= {Y}").copy()
d = d[d[X].isin(u["a"].tolist())].copy()
d = d.drop(d[d[X] > N].index)
d = d.dropna(subset=[X])
d = d.drop_duplicates(X)
d = d.sort_values([X, Y]).head(6)
d = d.nlargest(5, X)
d = d.reset_index(drop=True)
d = d.reset_index()
d = d.set_index(X)
d = d.set_index(X, drop=False).sort_index()
d = d.fillna(d.mean())
d = d - d.min()
d = d.mul(d[X], axis=0)
d = d.add(u, fill_value=0)
d = d.where(d > N, d[X], axis=0)
d = d.combine_first(u)
d = d[d[X] > N].add(u[u["x"] > N], fill_value=0)
d = (d[d[X] > N][Y] + d[d[Z] > N][Y]).to_frame("k")
d = pd.DataFrame({"k": d[d[X] > N][Y], "a": d[d[Z] > N][Y], "b": d[Y].head(2)})
d = d.merge(u, on="k", how=HOW)
d = d.merge(u, left_on=X, right_on="k", how=HOW, suffixes=("", "_u"))
d = d.merge(u, left_index=True, right_on="k", how=HOW)
d = d.merge(u.set_index("k"), left_on=X, right_index=True, how=HOW)
d = d.join(u.set_index("k"), on=X, rsuffix="_u", how=HOW)
d = d.join(u, rsuffix="_u", how=HOW)
d = d.join(d[d[X] > N][[Y]], rsuffix="_d", how=HOW)
d = pd.concat([d, u], ignore_index=True)
d = pd.concat([d, u[u["a"] > N].add_suffix("_u")], axis=1)
d = pd.concat([u[u["a"] > N].add_suffix("_u"), d], axis=1)
d = pd.DataFrame({"k": d[d[Z] > N][X], "a": d[Y], "b": d[Z].values[0]})
d = d.groupby(X, as_index=False).sum()
d = d.groupby(X).agg(a=(Y, "max"), b=(Z, "first"), c=(Y, "size")).reset_index(names="k")
d = d.groupby(X).agg({Y: "mean", Z: "nunique"})
d = d.groupby(X).head(1)
d = d.groupby(X).apply(lambda g: pd.Series({"a": g[Y].sum(), "b": len(g[g[Z] > N])})).reset_index(names="k")
d = d.groupby(X).apply(lambda g: g.nlargest(2, Y).assign(t=g[Z].max())).reset_index(drop=True)
d = pd.DataFrame([{"k": key, "a": g[Y].max(), "b": len(g)} for key, g in d.groupby(X)])
d = pd.DataFrame([(row[X], row[Y] + 1) for _, row in d.iterrows() if row[Z] > N], columns=["k", "a"])
d[T] = [row[X] * 2 for row in d.sort_values(Y).to_dict("records")]
d = d.groupby(X).filter(lambda g: g[Y].sum() > N)
d = d.loc[d.groupby(X)[Y].idxmax()]
d = d[X].value_counts().reset_index()
d = d.melt(id_vars=[X], value_vars=[Y, Z]).drop(columns="variable")
d = d.pivot_table(index=X, columns=Y, values=Z, aggfunc="sum").add_prefix("p").reset_index()
d = pd.get_dummies(d, columns=[X], dtype=int)
"""
POLARS = """
d = d.with_columns((pl.col(X) * pl.col(Y) + N).alias(T))
d = d.with_columns(pl.when(pl.col(X) > N).then(Y).otherwise(pl.col(Z)))
d = d.with_columns(pl.col(X, Y) - pl.col(Z))
d = d.with_columns(pl.all() / pl.sum_horizontal(X, Y))
d = d.with_columns(pl.exclude(X).fill_null(pl.col(X).mean()).name.suffix("s"))
d = d.with_columns(pl.max_horizontal(pl.selectors.numeric()).alias(T))
d = d.with_columns(pl.nth(0, 1) + pl.last())
d = d.with_columns(pl.col(X).sum().over(Y).alias(T))
d = d.with_columns(pl.col(X).cum_sum().over(Y, order_by=Z).alias(T))
d = d.with_columns(pl.col(X).sum().over(pl.selectors.by_name(Y, Z)).alias(T))
d = d.with_columns(pl.len().over(X).alias(T))
d = d.with_columns(pl.col(X).sort_by(Y, maintain_order=True).alias(T))
d = d.with_columns(pl.col(X).filter(pl.col(Y) > N).sum().alias(T))
d = d.with_columns(pl.col(X).map_elements(lambda x: x * 2.0, return_dtype=pl.Float64))
d = d.with_columns(pl.col(X).replace(u["k"].unique().sort(), u["x"].max()).alias(T))
d = d.with_columns((pl.col(X) - d[Y].mean()).alias(T))
m = int(d[X].sum()) % 3; d = d.with_columns(pl.lit(m).alias(T))
m = int(d[X].sum()) % 3; d = d.with_columns(t=m)
d = d.with_columns(t=d.filter(pl.col(X) > N).height)
d = d.with_columns(t=d[X] + d.sort(Y, maintain_order=True)[Z])
d = d.with_columns(t=pl.lit(d.sort(Y, maintain_order=True)[Z]))
d = d.with_columns(t=pl.Series(d[X].to_numpy() * 2))
d = d.with_columns(t=d[X].zip_with(d[Y] > N, d[Z]))
d = d.with_columns(pl.struct(X, Y).alias("s")).with_columns(t=pl.col("s").struct.field(X)).drop("s")
d = d.select(X, Y, t=pl.col(Z).shift(1))
d = d.filter(pl.col(X) > N)
d = d.filter(d[X] >= d[Y])
d = d.filter(pl.col(X).is_in(u["a"].to_list()))
d = d.filter(pl.any_horizontal(pl.col(X, Y) > N))
d = d.sort(X, Y, maintain_order=True).head(6)
d = d.unique(X, keep="first", maintain_order=True)
d = d.drop_nulls(X)
d = pl.DataFrame([{"k": row[X], "a": row[Y]} for row in d.iter_rows(named=True) if row[Z]])
d = d.drop(X)
d = d.rename({X: Y, Y: X})
d = d.fill_null(d[X].max())
d = d.join(u, on="k", how=HOW.replace("outer", "full"), maintain_order="left_right")
d = d.join(u, on="k", how="full", coalesce=True, maintain_order="left_right")
d = d.join(u, left_on=X, right_on="a", how=HOW.replace("outer", "full"), maintain_order="left_right")
d = d.join(u.filter(pl.col("x") > N), left_on=X, right_on="k", how="anti", maintain_order="left")
d = d.update(u, on="k").sort(pl.all())
d = pl.concat([d, u], how="diagonal_relaxed")
d = d.hstack(d.sort(X, maintain_order=True).select(h=Y))
d = d.group_by(X, maintain_order=True).agg(pl.col(Y).sum(), n=pl.len(), t=pl.col(Z).first())
d = d.group_by(X, maintain_order=True).max()
d = d.group_by(k=pl.col(X) % 2, maintain_order=True).agg(pl.exclude("k").mean())
d = d.unpivot([Y, Z], index=X).drop("variable")
d = d.lazy().with_columns(t=pl.col(X) + pl.col(Y)).filter(pl.col(Z) > N).drop(X).collect()
d = d.lazy().join(u.lazy(), on="k", maintain_order="left_right").select(pl.all().cum_sum()).collect()
d = d.clone(); d[0, X] = d[Y][1]
d = d.clone(); d.columns = d.columns[::-1]
d = d.clone(); d.replace_column(0, d[X].alias(d.columns[0]))
d = pl.from_pandas(d.to_pandas().assign(t=lambda f: f[X] + f[Y]))
"""
ARROW = """
d = d.append_column("t", pc.add(d[X], d[Y]))
d = d.set_column(0, "k", pc.if_else(pc.greater(d[X], N), d[Y], d[Z]))
d = d.add_column(1, "m", pc.subtract(d[X], pc.mean(d[Y])))
d = d.append_column("f", pc.multiply(d[X], pc.max(d[Y]).as_py()))
d = d.append_column("g", pc.coalesce(d[X], d[Y]))
d = d.append_column("h", d[X].fill_null(pc.min(d[Y])))
d = d.append_column("l", pa.array([x and x * 2 for x in d[X].to_pylist()]))
d = d.append_column("p", pa.array(d.to_pydict()[X]))
d = d.append_column("q", d.columns[0])
d = d.append_column("s", d.sort_by(X)[Y])
d = d.append_column("r", pc.cumulative_sum(d[X]))
d = d.filter(pc.greater(d[X], N))
d = d.filter(pc.field(X) >= pc.field(Y))
d = d.filter(pc.field(X).isin(u["a"].to_pylist()))
d = d.filter(pc.is_in(d[X], u["k"]))
d = d.sort_by([(X, "descending"), (Y, "ascending")]).slice(0, 6)
d = d.take(pc.sort_indices(d[X]))
d = d.drop_null()
d = pa.Table.from_pylist([{"k": row[X], "a": row[Y]} for row in d.to_pylist() if row[Z]])
d = d.select([X, Y, Z])
d = d.drop_columns([X])
d = d.rename_columns(d.column_names[::-1])
d = d.join(u, "k", join_type="inner", right_suffix="_u", use_threads=False)
d = d.join(u, "k", join_type="right outer", right_suffix="_u", use_threads=False)
d = d.join(u, X, "k", join_type="full outer", right_suffix="_u", use_threads=False)
d = d.join(u, X, "a", join_type="left semi", use_threads=False)
d = d.group_by(X, use_threads=False).aggregate([(Y, "sum"), (Z, "max"), ([], "count_all")])
d = pa.concat_tables([d, u], promote_options="permissive")
d = pa.table({"k": d[X], "a": pc.negate(d[Y]), "b": d[Z]})
d = pa.Table.from_pandas(d.to_pandas().assign(t=lambda f: f[X] + f[Y]))
"""
LIBRARIES = {
    "pandas": (PANDAS, "pd.DataFrame"),
    "polars": (POLARS, "pl.DataFrame"),
    "arrow": (ARROW, "pa.table"),
}
FAILURES = (Exception, pl.exceptions.PanicException)
#: The calls of code under this name are not followed, since it passes for a library's own.
PLAIN = "lineage_db.plain"


def column_of(rng, name):
    return [None if name != "k" and rng.random() < 0.1 else float(rng.randrange(5)) for _ in range(ROWS)]


def contents(frame):
    if isinstance(frame, pd.DataFrame):
        return {str(name): repr(column) for name, column in frame.to_dict("list").items()}
    return {name: repr(column) for name, column in pa.table(frame).to_pydict().items()}


def names_of(frame):
    return frame.column_names if isinstance(frame, pa.Table) else list(frame.columns)


def start(library, data, *, follow=False):
    space = {"__name__": PLAIN, "np": np, "pd": pd, "pl": pl, "pa": pa, "pc": pc}
    for table, columns in data.items():
        space[table] = eval(f"{LIBRARIES[library][1]}(columns)", space, {"columns": columns})
        if follow:
            following.begin(space[table], Result(table))
    return space | {"__name__": "chain"} if follow else space


def run(lines, space, name="<plain>"):
    text = "".join(line + "\n" for line in lines)
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)
    try:
        exec(compile(text, name, "exec"), space)
    finally:
        del linecache.cache[name]
    return space["d"]


def random_chain(rng, library, data):
    """Steps that run on this data and leave columns with names of their own, and the frame that they give."""
    steps = LIBRARIES[library][0].strip().splitlines()
    lines, space, length = [], start(library, data), rng.randint(2, 6)
    while len(lines) < length:
        names = names_of(space["d"])
        x, y, z = rng.sample(names, 3) if len(names) > 2 else rng.choices(names, k=3)
        how = rng.choice(["inner", "left", "right", "outer"])
        line = rng.choice(steps).replace("HOW", repr(how))
        line = re.sub(r"\bN\b", str(rng.randrange(4)), line.replace("{X}", x).replace("{Y}", y))
        for mark, name in zip("XYZT", (x, y, z, rng.choice(["t", "v", x])), strict=True):
            line = re.sub(rf"\b{mark}\b", repr(name), line)
        try:
            names = names_of(run([line], space))
            assert names and len(set(names)) == len(names) and all(isinstance(n, str) for n in names)
            lines.append(line)
        except FAILURES:
            space = start(library, data)
            run(lines, space)
    return lines, space["d"]


def accounts_for(cell, table, name):
    """Whether a cell has an edge from a source column, or a gap that leads back to its table."""
    edges = {(f.dataset.query, f.dataset.names[int(f.column)]) for f in cell.flows if f.column}
    return (table, name) in edges or any(
        not each.is_bounded or table in {origin.query for origin in each.origins} for each in cell.warnings
    )


def check(library, seed, counts):
    """The faults of one chain. `counts` takes what was checked, and what could not be."""
    rng = random.Random(f"{library} {seed}")
    data = {table: {name: column_of(rng, name) for name in names} for table, names in SOURCES.items()}
    lines, plain = random_chain(rng, library, data)
    values.LEFT.clear()
    result = run(lines, start(library, data, follow=True), f"<chain {library} {seed}>")
    found, before = following.followed(result), contents(plain)
    faults = [] if contents(result) == before else ["following changes the result"]
    counts.update({"chains": 1, "columns": len(before)})
    cells = {}
    if found is not None:
        cells = {
            n: union([c, found.trace.steering]) for n, c in zip(found.names, found.trace.cells, strict=True)
        }
    counts["columns with no gap"] += sum(not cell.warnings for cell in cells.values())
    for table, name in [(table, name) for table, names in SOURCES.items() for name in names]:
        apart = [column for column, cell in cells.items() if not accounts_for(cell, table, name)]
        if not apart or not re.search(rf"\b{table}\b", "\n".join(lines)):
            continue
        changed = {**data, table: {**data[table], name: column_of(rng, name)}}
        try:
            after = contents(run(lines, start(library, changed)))
        except FAILURES:
            after = {}
        # Which columns a pivot makes depends on the data, and so does any later step by position.
        is_comparable = list(after) == list(before)
        counts["comparisons" if is_comparable else "comparisons skipped"] += len(apart)
        faults += [f"{table}.{name} changes {n}" for n in apart if is_comparable and after[n] != before[n]]
    return ["\n    ".join([f"{library} {seed}: {', '.join(faults)}", *lines])] if faults else []


def faults_of(library, seeds, counts):
    following.watch_readers(at_any_price=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in seeds:
            yield from check(library, seed, counts)


if __name__ == "__main__":
    chosen = [int(each) for each in sys.argv[1].split(",") if each]
    chosen = chosen if "," in sys.argv[1] else range(chosen[0])
    failed = 0
    for each in sys.argv[2:] or LIBRARIES:
        tally = Counter({"chains": 0, "faulty chains": 0})
        for start_at in range(0, len(chosen), 500):
            for fault in faults_of(each, chosen[start_at : start_at + 500], tally):
                tally["faulty chains"] += 1
                print(fault, flush=True)
            print(f"{each}:", ", ".join(f"{count} {what}" for what, count in tally.items()), flush=True)
        failed += tally["faulty chains"]
    sys.exit(failed > 0)
