"""`con.lineage`: all that is ours on a connection."""

from lineage_db.answers.methods import AnswerMethods
from lineage_db.connection.jobs import JobMethods
from lineage_db.connection.upkeep import UpkeepMethods
from lineage_db.explorer.methods import GraphMethods


class Lineage(UpkeepMethods, JobMethods, AnswerMethods, GraphMethods):
    """Made anew by each `con.lineage`; it holds no state of its own."""
