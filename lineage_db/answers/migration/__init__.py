"""What a migration would do: a dry run on a copy without rows, which is then compared with the original."""
