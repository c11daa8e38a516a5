"""Our errors, and the one way in which we warn."""

from __future__ import annotations


class LineageError(Exception):
    """Raised by `con.lineage`, the CLI and lineage queries; never by the user's own statements."""


class HistoryFormatError(LineageError):
    """The history was written by a newer release."""


class log_errors:  # named like contextlib.suppress, which it resembles
    """A context in which an exception of ours becomes a warning, and never reaches the user's statement."""

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None or is_interruption(error):
            return False
        warn(f"could not {self._doing}", error)
        return True


class Warnings:
    """The warnings that one history has given, each of which is given once."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def once(self, message: str, error: BaseException | None = None, *, quotes_no_sql: bool = False) -> None:
        """`quotes_no_sql` is for an error of our own, whose message is safe to show whole."""
        if error is not None and is_interruption(error):
            raise error
        if message not in self._given:
            self._given.add(message)
            if quotes_no_sql:
                warn(f"{message}: {error}")
            else:
                warn(message, error)


def is_interruption(error: BaseException) -> bool:
    """Whether an exception comes from outside the code that it stopped: Ctrl-C, an exit or a signal."""
    if not isinstance(error, Exception) or (
        type(error) is RuntimeError and str(error) == "Query interrupted"
    ):
        return True  # the latter is how DuckDB reports a signal
    import signal
    from traceback import walk_tb

    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in walk_tb(error.__traceback__))


def warn(message: str, error: BaseException | None = None) -> None:
    """Log on the `lineage_db` logger, whose configuration belongs to the host program.

    An interruption is no error of ours, so it is raised again.
    """
    import logging

    from lineage_db.text.names import printable
    from lineage_db.text.redact import scrub_text

    if error is not None and is_interruption(error):
        raise error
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
