"""A weave and a history: loading one into the other, and comparing them."""
