"""The values that the resolver computes, and the operations on them. They know no names or scopes."""
