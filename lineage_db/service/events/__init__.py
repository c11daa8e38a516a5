"""Checks OpenLineage events, and takes them apart. Nothing here knows a database."""
