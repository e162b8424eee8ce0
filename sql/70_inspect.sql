-- Inspection. Each function refuses a role that may not read the index's whole table.
CREATE FUNCTION hnsw_check(index regclass) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION hnsw_check IS 'raises an error if the index is damaged';

CREATE FUNCTION hnsw_stats(
    index regclass,
    OUT rows bigint, OUT nodes bigint, OUT levels integer, OUT level_nodes bigint[],
    OUT graphs bigint, OUT mean_degree float8, OUT rows_without_node bigint,
    OUT dead_slots bigint, OUT free_slots bigint, OUT unreachable_nodes bigint,
    OUT vacuum_pending boolean, OUT bytes bigint, OUT bytes_per_row float8,
    OUT layout text, OUT format_version integer, OUT simd text)
AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION hnsw_stats IS 'the size and shape of an index';

CREATE FUNCTION hnsw_recall(index regclass, k integer DEFAULT 10, samples integer DEFAULT 100)
RETURNS TABLE (ef_search integer, recall float8, milliseconds float8, nodes_read float8)
AS 'MODULE_PATHNAME' LANGUAGE c STRICT ROWS 8;
COMMENT ON FUNCTION hnsw_recall IS 'recall and time for several values of hnsw.ef_search';
