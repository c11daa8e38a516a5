"""SQL text -> sqlglot trees. For DuckDB, the engine's own parser helps where sqlglot cannot be trusted."""

from lineage_db.planner.parsing.parser import Parser
from lineage_db.planner.parsing.unparsed import Unparsed, unparsed

__all__ = ["Parser", "Unparsed", "unparsed"]
