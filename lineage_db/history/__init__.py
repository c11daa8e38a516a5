"""Events -> identities -> records -> `system_history`. See docs/architecture.md."""
