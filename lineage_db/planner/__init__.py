"""SQL text + catalog facts -> `QueryLineage`. Pure: it writes nothing and knows no storage."""

from lineage_db.planner.statements import Plan, plan, plan_view

__all__ = ["Plan", "plan", "plan_view"]
