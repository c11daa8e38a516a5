SELECT any_value(value)::BIGINT AS vacuumed_us FROM {{ table lineage_meta }} WHERE setting = 'vacuumed_us'
