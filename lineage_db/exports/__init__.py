"""Lineage in other tools' formats."""
