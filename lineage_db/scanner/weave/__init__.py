"""The weave: the document that a scan produces, and what can be done with one."""
