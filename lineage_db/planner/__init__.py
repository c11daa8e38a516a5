"""SQL text + catalog facts -> `QueryLineage`. Pure: it writes nothing and knows no storage."""

from lineage_db.planner.plans import Plan, ReadPlan, plan, plan_read, plan_result, plan_view

__all__ = ["Plan", "ReadPlan", "plan", "plan_read", "plan_result", "plan_view"]
