"""The lineage explorer: one page, served, exported or shown in a notebook."""
