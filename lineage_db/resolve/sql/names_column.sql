-- Whether the real name `{{ real }}` is that of the stored column name `{{ stored }}`. A name that held literals is
-- stored without them, and ends in a digest of the real one: see text/redact/columns.py.
({{ include resolve/fold x={{ stored }} }} = {{ include resolve/fold x={{ real }} }} OR ends_with(
    {{ stored }}, '#' || md5(translate({{ real }}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz'))[:8]
))
