"""Follows Python source with symbolic values. It imports and calls none of the scanned code."""
