"""Captured identities -> today's objects, and names that users type -> objects. All of it is SQL."""
