"""Our errors, and the one way in which we warn."""

from __future__ import annotations


class LineageError(Exception):
    """Raised by `con.lineage`, the CLI and lineage queries; never by the user's own statements."""


class HistoryFormatError(LineageError):
    """The history was written by a newer release."""


def warn(message: str, error: BaseException | None = None) -> None:
    """Log on the `lineage_db` logger, whose configuration belongs to the host program."""
    import logging

    from lineage_db.text.names import printable
    from lineage_db.text.redact import scrub_text

    logger, message = logging.getLogger("lineage_db"), printable(scrub_text(message))
    if error is None:
        logger.warning("lineage_db: %s", message)
        return
    logger.warning("lineage_db: %s (%s)", message, printable(describe(error)))
    if logger.isEnabledFor(logging.DEBUG):
        import traceback

        logger.debug("lineage_db: %s", scrub_text("".join(traceback.format_exception(error))))


def describe(error: BaseException) -> str:
    """An error in one line. Messages quote SQL, so quoted text, where secrets would be, is left out."""
    from lineage_db.text.redact import blank_literals, scrub_error

    first_line = scrub_error(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {blank_literals(first_line)}"
