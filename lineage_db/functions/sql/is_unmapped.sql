-- Edge `e` was reported with no word of its columns.
e.scope IS NOT NULL AND len(e.column_flows) + len(e.steering_columns) = 0
