"""Sends OpenLineage events as statements commit.

    statement -> inbox (a journal) -> thread: translator -> outbox -> official client

The thread never touches DuckDB, so it cannot get in the way of the user's statements, or of a flush.
"""

from lineage_db.exports.live.emitter import Emitter

__all__ = ["Emitter"]
