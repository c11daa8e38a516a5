"""The Python read model of a history, which the explorer and the exporters share."""
