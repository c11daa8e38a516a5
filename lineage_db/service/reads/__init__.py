"""Answers from the history, in the shapes of the API."""
