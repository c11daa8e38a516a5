"""Carries committed events into a history: where it lives, when it is flushed, what may be stored."""
