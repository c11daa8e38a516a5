"""Lineage from source code, which is read and never run. `docs/scanner.md` describes it."""

from lineage_db.scanner.history.loading import load_into
from lineage_db.scanner.scanning import scan

__all__ = ["load_into", "scan"]
