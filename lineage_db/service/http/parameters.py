"""The parameters that routes share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Query, Request
from pydantic import AfterValidator

from lineage_db.service.reads.entities import Page
from lineage_db.service.reads.reader import ReaderFactory, RequestReader

MAX_LIMIT, MAX_DEPTH = 1000, 1000


async def _readers(request: Request) -> ReaderFactory:
    library: ReaderFactory = request.app.state.readers
    return library


History = Annotated[ReaderFactory, Depends(_readers)]


def _reader(library: History) -> Iterator[RequestReader]:
    with library.reading() as reader:
        yield reader


async def _page(
    limit: Annotated[int, Query(ge=0, description=f"At most {MAX_LIMIT} are returned.")] = 100,
    offset: Annotated[int, Query(ge=0, le=10**12)] = 0,
) -> Page:
    return Page(min(limit, MAX_LIMIT), offset)


#: A part of the path. The guard has left it encoded.
Segment = Annotated[str, AfterValidator(lambda text: unquote(text))]
Reading = Annotated[RequestReader, Depends(_reader)]
Paging = Annotated[Page, Depends(_page)]
Depth = Annotated[int, Query(ge=0, le=MAX_DEPTH)]
NodeId = Annotated[str, Query(alias="nodeId", max_length=16_384)]
