WITH {{ include service/writes }}
SELECT max(time_us), run_id::VARCHAR FROM writes GROUP BY run_id
