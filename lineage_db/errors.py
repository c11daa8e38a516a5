"""Our errors, and the one way in which we warn."""

from __future__ import annotations


class LineageError(Exception):
    """Raised by `con.lineage`, the CLI and lineage queries; never by the user's own statements."""


class HistoryFormatError(LineageError):
    """The history was written by a newer release."""


def warn(message: str, error: BaseException | None = None) -> None:
    """Log on the `lineage_db` logger, whose configuration belongs to the host program."""
    import logging

    logger = logging.getLogger("lineage_db")
    if error is None:
        logger.warning("lineage_db: %s", message)
        return
    logger.warning("lineage_db: %s (%s)", message, describe(error))
    logger.debug("lineage_db: traceback", exc_info=error)


def describe(error: BaseException) -> str:
    """An error in one line. Messages quote SQL, so quoted text, where secrets would be, is left out."""
    from lineage_db.text.redact import blank_literals

    first_line = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {blank_literals(first_line)}"
