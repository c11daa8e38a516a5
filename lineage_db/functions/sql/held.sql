-- The one of `{{ periods }}` that held at `since_us`, or NULL.
list_filter({{ periods }}, lambda p: p.began_us <= since_us AND coalesce(p.ended_us > since_us, true))[-1]
