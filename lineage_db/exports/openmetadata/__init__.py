"""Lineage between the tables that an OpenMetadata server knows."""
