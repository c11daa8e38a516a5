"""One history on PostgreSQL for many processes. `recorder.py` tells how the parts work together."""
