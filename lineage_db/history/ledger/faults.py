"""The errors that become a gap. Any other, such as a full disk or an interrupt, ends the flush."""

import duckdb

#: What a fault of ours or an odd event raises. After any other error, the flush is tried again later.
FAULTS = (
    ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError,
    duckdb.DataError, duckdb.ProgrammingError,
)  # fmt: skip
