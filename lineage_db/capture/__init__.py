"""Statement -> event. The wrapper tells a session what runs, and the session hands events to a recorder."""
