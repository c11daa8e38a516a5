"""Runs the checks of `experiments.py` on seeded random queries.

LINEAGE_DB_QUERIES=20000 makes the long run, and LINEAGE_DB_SEED picks other queries.
"""

import os
import random

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st
from planner import experiments, planning
from planner.generator import MACROS

from lineage_db.engine.cache import CatalogCache

pytestmark = pytest.mark.slow

QUERIES = int(os.environ.get("LINEAGE_DB_QUERIES", "150"))
SEED = int(os.environ.get("LINEAGE_DB_SEED", "0"))
RANDOM = settings(
    deadline=None, database=None, phases=[Phase.generate], suppress_health_check=[HealthCheck.too_slow]
)


@pytest.fixture(scope="module")
def con():
    with planning.connect(MACROS) as con:
        yield con


@pytest.fixture(scope="module")
def cache():
    return CatalogCache("memory")


@seed(SEED)
@settings(RANDOM, max_examples=QUERIES)
@given(number=st.integers(0, 2**48))
def test_a_column_that_matters_has_an_edge(con, cache, number):
    assume(experiments.check_columns(con, cache, random.Random(f"{SEED}:{number}")))


@seed(SEED)
@settings(RANDOM, max_examples=QUERIES // 6)
@given(number=st.integers(0, 2**48))
def test_a_field_that_matters_has_an_edge(con, cache, number):
    assume(experiments.check_fields(con, cache, random.Random(f"{SEED}:{number}")))
