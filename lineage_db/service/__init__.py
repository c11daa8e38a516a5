"""OpenLineage in, and the HTTP API. Each package imports only those before it.

events/   JSON -> checked rows; pure
ingest/   rows -> the history: jobs, datasets and edges
reads/    the history -> the API's answers
http/     the ASGI application, which needs the `serve` extra
"""
