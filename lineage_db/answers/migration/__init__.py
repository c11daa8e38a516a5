"""What a migration would do: it is rehearsed on a copy without rows, which is then compared."""
