"""SQL as text: tokens, names, scripts and secrets. Cheap to import, for it runs on every statement."""
