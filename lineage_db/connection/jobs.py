"""Names the job and run behind statements."""

from lineage_db.connection.access import Handle


class JobMethods(Handle):
    pass
