"""Tables, and the lineage between them, for an OpenMetadata server."""
