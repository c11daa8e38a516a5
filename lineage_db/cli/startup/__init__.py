"""The folder that `lineage-db run` puts on PYTHONPATH, so that every Python it leads to records lineage."""
