"""Exports another revision of this repository, so that one run can measure both."""

from __future__ import annotations

import io
import os
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def environment_of(revision: str | None) -> dict[str, str]:
    """The environment in which Python imports a revision, exported to the working directory.

    None is the working tree.
    """
    folder = ROOT if revision is None else Path(f"revision_{revision}").resolve()
    if not folder.exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", str(revision)])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return {**os.environ, "PYTHONPATH": str(folder)}
