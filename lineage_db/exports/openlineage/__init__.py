"""OpenLineage events, as plain JSON values. Only `sender` needs the official client."""
