"""Turns events, which have names, into records, which have ids.

Callers work on one `Batch`. It is built in three layers: `Workspace` loads and saves records, `Nodes` knows
which node a name means, and `Batch` adds the live catalog. `apply.py` is the way in for events.
"""
