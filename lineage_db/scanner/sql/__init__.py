"""SQL text found in a scan -> flows, through the planner."""
