-- Run on a private copy of a history whose database is not attached: take its objects as they were recorded.
UPDATE {{ table lineage_nodes }} SET binding = 'CATALOG' WHERE binding = 'FILE' AND location = ?
