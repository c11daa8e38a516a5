import os
import sys

import pytest

#: On Python 3.11 following every step slows the rest of the process, so `.ci/frames` asks for it.
IS_WATCHING = sys.version_info >= (3, 12) or bool(os.environ.get("LINEAGE_DB_FRAMES"))


@pytest.fixture
def watching():
    if not IS_WATCHING:
        pytest.skip("every step is followed on Python 3.12, or with LINEAGE_DB_FRAMES=1")


@pytest.fixture(scope="session")
def is_watching():
    return IS_WATCHING
