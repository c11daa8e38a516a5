"""What a user can do about each kind of gap. `docs/lineage.md` has the causes."""

from __future__ import annotations

_REPORT = "Put that part into a table of its own, and report the statement as a bug."

REMEDIES = {
    "AMBIGUOUS_COLUMN": "Qualify the column with its table's alias.",
    "BROKEN_VIEW": "Restore what it names, or replace the view.",
    "COLUMN_MISMATCH": "Name the columns in place of `*`, and report the statement as a bug.",
    "ENCRYPTED_DATABASE": "Keep the history in an encrypted database.",
    "INTERNAL_ERROR": "Report it as a bug, with the warning that was logged.",
    "IN_MEMORY_SOURCE": "Read the table or file that the rows came from in SQL. If they are raw data, say so"
    " with `lineage-db source DB NAME`.",
    "NO_COLUMN_LINEAGE": "Have the event's producer send the `columnLineage` facet.",
    "OPAQUE_FUNCTION": "ATTACH the database and name the table. For a macro, pass plain columns, or give its"
    " overloads different names.",
    "OUTSIDE_CHANGE": "Rebuild it through lineage_db. If another tool loads it with raw data, say so with"
    " `lineage-db source DB NAME`.",
    "PARTIAL_SCAN": "See the diagnostics of `lineage-db scan`.",
    "PARTIAL_WRITE": "Run `executemany` in a transaction.",
    "PYTHON_MODEL": "Run the model with the dbt plugin.",
    "TOO_COMPLEX": "Split the statement, with temporary tables between the parts.",
    "UNKNOWN_ADDRESS": "Give the secret HOST, PORT and DATABASE in place of URI, or put them into ATTACH.",
    "UNFOLLOWED_FRAME": "Write the step that its message names with the library's own methods, or in SQL.",
    "UNKNOWN_COLUMNS": "Name the columns in place of `*`, or list the PIVOT's values with IN.",
    "UNKNOWN_ORIGIN": "Rebuild it through lineage_db. If it is raw data, say so with"
    " `lineage-db source DB NAME`.",
    "UNKNOWN_PATH": "Pass the path as a parameter, or use SET VARIABLE.",
    "UNKNOWN_RELATION": "Restore the table, or replace the view.",
    "UNKNOWN_SOURCE": "Wrap the connection before the temporary table is filled.",
    "UNKNOWN_USE": "See the test or the dashboard itself for the columns that it reads.",
    "UNMATCHED_COLUMNS": "Write the file with a header, and read its columns under those names.",
    "UNPARSED_SQL": _REPORT,
    "UNRESOLVED_COLUMN": "Restore the column, or replace the view.",
    "UNSUPPORTED_SYNTAX": _REPORT,
}


def remedy(code: str) -> str:
    """A history may have been written by a later release, with codes that this one does not know."""
    return REMEDIES.get(code, "See the gap's message in `system_history.lineage_gaps`.")
