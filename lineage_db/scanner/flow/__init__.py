"""What a scan learns, whatever the language: datasets, their columns, and what flows between them."""
