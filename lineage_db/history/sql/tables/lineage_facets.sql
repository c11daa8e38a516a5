-- The facets that one event gave to one run, job or dataset: a JSON object. record_key is its hash.
facets VARCHAR
