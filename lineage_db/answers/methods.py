"""The answers, as methods of `con.lineage`."""

from lineage_db.connection.access import Handle


class AnswerMethods(Handle):
    pass
