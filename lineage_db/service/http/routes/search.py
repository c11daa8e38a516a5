"""Marquez's full-text search, under `/api/v2beta`."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query, Response

from lineage_db.service.http.parameters import Reading
from lineage_db.service.http.responses import answer
from lineage_db.service.reads import search

router = APIRouter()

_Words = Annotated[str, Query(min_length=1, max_length=1000)]


@router.get("/search/jobs")
def search_jobs(reader: Reading, q: _Words) -> Response:
    return answer(search.jobs(reader, q))


@router.get("/search/datasets")
def search_datasets(reader: Reading, q: _Words) -> Response:
    return answer(search.datasets_with(reader, q))
