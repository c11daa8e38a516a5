-- The node of the field at `{{ path }}` in the column `{{ column }}`.
md5({{ column }}::VARCHAR || {{ path }})::UUID
