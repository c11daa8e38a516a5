"""Puts the routes, the explorer and the guard together."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import duckdb
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from lineage_db.engine.compat import Connection
from lineage_db.errors import LineageError, describe, warn
from lineage_db.explorer.routes import respond
from lineage_db.service.http.batcher import EventBatcher
from lineage_db.service.http.guard import AccessPolicy, Guard
from lineage_db.service.http.responses import HEADERS, failure
from lineage_db.service.http.routes import datasets, events, graphs, jobs, legacy, listings, search
from lineage_db.service.ingest.intake import Intake, Unavailable
from lineage_db.service.reads.entities import NotFound
from lineage_db.service.reads.reader import ReaderFactory


def create_app(con: Connection, policy: AccessPolicy) -> ASGIApp:
    intake = Intake.open(con)
    batcher = EventBatcher(intake)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        flusher = asyncio.create_task(batcher.flush_when_idle())
        yield
        flusher.cancel()

    # The pages that show the OpenAPI document load scripts from the network, so there are none.
    app = FastAPI(
        title="lineage_db",
        version="1",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
    )
    app.state.readers = ReaderFactory(intake)
    app.state.batcher = batcher
    events.add_post_event(app.router, "/api/v1")
    for module in (events, graphs, datasets, jobs, listings, legacy):
        app.include_router(module.router, prefix="/api/v1", tags=[module.__name__.rpartition(".")[2]])
    app.include_router(search.router, prefix="/api/v2beta", tags=["search"])
    for error_type in (LineageError, duckdb.Error, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _explain)

    @app.get("/", include_in_schema=False)
    @app.get("/data/{name}", include_in_schema=False)
    def explorer(request: Request) -> Response:
        status, content_type, body = respond(
            con, request.scope["path"], dict(request.query_params), is_hub=True
        )
        return Response(body, status, HEADERS, content_type)

    return Guard(app, policy)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        problems = (
            f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors()
        )
        return failure(400, "; ".join(problems))
    if isinstance(error, LineageError) and not isinstance(error, Unavailable):
        return failure(404 if isinstance(error, NotFound) else 400, str(error))
    warn("a request failed", error)
    return failure(503, f"the history cannot be reached ({describe(error)})")
