"""The explorer, as a method of `con.lineage`."""

from lineage_db.connection.access import Handle


class GraphMethods(Handle):
    pass
