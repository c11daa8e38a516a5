"""One history on PostgreSQL for many processes. `backend.py` tells how the parts work together."""
