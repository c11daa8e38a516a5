"""What each kind of statement writes, and how its resolved values become the public model."""
