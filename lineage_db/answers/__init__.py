"""The questions that people have: what breaks, where data went, what is stale."""
