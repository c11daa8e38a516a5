-- `logic_changes`: how today's logic differs from that of `args.since_us`. It has a row for each column whose
-- expression or type differs, and one without a column where joins or filters do. An edit that was undone is none.
later_versions AS MATERIALIZED (SELECT v.* FROM {{ table lineage_logic_versions }} v JOIN args ON v.began_us > since_us),
net_edits AS (
    SELECT object_id, c.column_id, max(began_us) AS moved_us, arg_max_null(job_name, number) AS job_name,
           arg_min(c.old_expression, number) AS old_logic, arg_max(c.expression, number) AS new_logic
    FROM (SELECT object_id, slot, number, began_us, job_name, unnest(columns) AS c FROM later_versions)
    WHERE c.change = 'CHANGED'
    GROUP BY object_id, slot, c.column_id
    HAVING old_logic <> new_logic COLLATE C
    UNION ALL
    SELECT object_id, NULL, max(began_us), arg_max_null(job_name, number),
           list_aggregate(arg_min(old_conditions, number), 'string_agg', ' '),
           list_aggregate(arg_max(conditions, number), 'string_agg', ' ')
    FROM later_versions
    WHERE old_conditions_hash IS NOT NULL
    GROUP BY object_id, slot
    HAVING arg_min(old_conditions_hash, number) <> arg_max(conditions_hash, number)
),
retyped AS (
    SELECT t.*, v.job_name
    FROM (
        SELECT object_id, c.column_id, c.earlier_types[-1].until_us AS moved_us,
               {{ include resolve/type_then c=c at=since_us }} AS old_type, c.type AS new_type
        FROM (SELECT record_key AS object_id, unnest(columns) AS c FROM {{ table lineage_nodes }})
        JOIN args ON c.earlier_types[-1].until_us > since_us
    ) t
    LEFT JOIN later_versions v ON v.object_id = t.object_id AND v.began_us = t.moved_us
    WHERE old_type <> new_type COLLATE C
),
logic_changes AS (
    SELECT object_id, column_id, max(moved_us) AS moved_us, arg_max_null(job_name, moved_us) AS job_name,
           arg_max(old_logic, moved_us) AS old_logic, arg_max(new_logic, moved_us) AS new_logic,
           any_value(old_type) AS old_type, any_value(new_type) AS new_type
    FROM (FROM net_edits UNION ALL BY NAME FROM retyped)
    GROUP BY object_id, column_id
)
