"""Gives names their identities: applies a batch of events, in order, to the records that they touch."""
