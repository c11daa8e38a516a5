-- Whether a history was recorded with its literals: statement_text is not stored, but it shows.
SELECT EXISTS (FROM {{ schema }}.lineage_unresolved WHERE contains(query_text, ''''))
