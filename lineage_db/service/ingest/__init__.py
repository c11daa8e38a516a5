"""Stores events, and keeps the jobs, datasets and edges that they add up to."""
