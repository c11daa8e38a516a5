"""pandas' methods, by what they do to a column."""

from __future__ import annotations

from lineage_db.scanner.python.values import words

COUNTS = words("count nunique size value_counts")
AGGREGATES = COUNTS | words(
    "all any corr cov first idxmax idxmin kurt last max mean median min mode prod quantile sem skew std "
    "sum var"
)
#: They wait for an aggregate.
WINDOWS = words("ewm expanding rolling")
#: Each value is made from several rows, and the rows stay.
RUNNING = WINDOWS | words("bfill cummax cummin cumprod cumsum diff ffill interpolate pct_change rank shift")
KEEP_VALUES = words(
    "copy drop_duplicates dropna head infer_objects item nlargest nsmallest rename rename_axis "
    "reset_index sample sort_index sort_values squeeze tail to_list to_numpy tolist unique"
)
#: They make a frame of one column.
SPREADS = words("extractall get_dummies unstack")
#: Of any object: it keeps what it is given.
MUTATORS = words("add append appendleft extend fit insert partial_fit put update write")
FILE_WRITERS = words("to_csv to_excel to_feather to_hdf to_json to_orc to_parquet to_pickle to_stata to_xml")
WRITERS = FILE_WRITERS | words("to_gbq to_sql")
