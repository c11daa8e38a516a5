"""A tag on a CSV's column follows it through pandas and polars into a mart."""

import pandas as pd
import polars as pl

import lineage_db

con = lineage_db.connect(frames=True)  # Python 3.12 and later need no option

customers = pd.read_csv("examples/frames/customers.csv")
customers["email"] = customers["email"].str.lower()
buyers = customers[customers["spent"] > 0].rename(columns={"email": "contact"})

domains = (
    pl.from_pandas(buyers)
    .with_columns(domain=pl.col("contact").str.split("@").list.last())
    .group_by("domain")
    .agg(revenue=pl.col("spent").sum())
)
con.execute("CREATE TABLE mart AS SELECT * FROM domains")

con.lineage.tag("examples/frames/customers.csv.email", "pii")
print(con.execute("SELECT column_name FROM lineage_tags('pii') WHERE object_name LIKE '%mart'").fetchall())
