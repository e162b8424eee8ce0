-- A search of a partitioned table whose partitions are on other servers. Under the parent,
-- postgres_fdw sends no LIMIT and asks one shard after another, so this names each partition.
CREATE FUNCTION hnsw_nearest(
    parent anyelement, vector_column name, operator name, query anycompatible, k integer,
    filter jsonb DEFAULT '{}')
RETURNS SETOF anyelement LANGUAGE plpgsql ROWS 10
-- Makes sorting and limiting on the shards look cheapest. The inflated costs would start JIT.
SET enable_sort = off SET cpu_tuple_cost = 1 SET jit = off
AS $$
DECLARE
    root regclass;
    plan jsonb;
    leaves regclass[];
    distance record;
    unprepared name;
    columns text;
    conditions text;
    searches text;
BEGIN
    SELECT oid INTO root FROM pg_class WHERE reltype = pg_typeof(parent) AND relkind = 'p';
    IF NOT FOUND THEN
        RAISE 'type % is not the row type of a partitioned table', pg_typeof(parent)
        USING ERRCODE = 'wrong_object_type', HINT = 'Name the table as in NULL::items.';
    END IF;
    IF row_security_active(root) THEN
        RAISE 'cannot search the partitions of table % under its row-level security', root
        USING ERRCODE = 'feature_not_supported', HINT = 'Query the table itself.';
    END IF;

    SELECT coalesce(string_agg(quote_ident(key) || CASE jsonb_typeof(value)
        WHEN 'null' THEN ' IS NULL'
        WHEN 'object' THEN format(' @> %L', value)
        WHEN 'array' THEN format(' = ANY (%L)', ARRAY(SELECT jsonb_array_elements_text(value)))
        ELSE format(' = %L', value #>> '{}') END, ' AND '), 'true') INTO conditions
    FROM jsonb_each(filter);

    -- The planner knows which partitions the filter leaves.
    EXECUTE format('EXPLAIN (FORMAT JSON, VERBOSE) SELECT FROM %s WHERE %s', root, conditions)
    INTO plan;
    leaves := ARRAY(
        SELECT format('%I.%I', scan ->> 'Schema', scan ->> 'Relation Name')
        FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))') AS scan);

    SELECT format('%I OPERATOR(%s.%s) %L', vector_column, oprnamespace::regnamespace, oprname, query)
        AS expression, extname INTO distance
    FROM pg_am AS am
    JOIN pg_amop ON amopmethod = am.oid AND amoppurpose = 'o'
    JOIN pg_operator AS op ON op.oid = amopopr
    JOIN pg_depend ON classid = op.tableoid AND objid = op.oid AND deptype = 'e'
    JOIN pg_extension AS owner ON owner.oid = refobjid
    WHERE amname = 'hnsw' AND oprname = operator;
    IF NOT FOUND THEN
        RAISE '"%" is not a distance operator', operator USING ERRCODE = 'invalid_parameter_value';
    END IF;

    SELECT srvname INTO unprepared
    FROM pg_foreign_table
    JOIN pg_foreign_server AS server ON server.oid = ftserver
    JOIN pg_foreign_data_wrapper AS wrapper ON wrapper.oid = srvfdw AND fdwname = 'postgres_fdw'
    WHERE ftrelid = ANY (leaves) AND NOT EXISTS (
        SELECT FROM pg_options_to_table(srvoptions)
        WHERE option_name = 'extensions'
            AND distance.extname = ANY (regexp_split_to_array(lower(option_value), '[\s,"]+')));
    IF FOUND THEN
        RAISE 'server "%" would send all its rows', unprepared
        USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = format('Add %s to the server''s "extensions" option.', distance.extname);
    END IF;

    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO columns
    FROM pg_attribute WHERE attrelid = root AND attnum > 0 AND NOT attisdropped;

    -- postgres_fdw sends a LIMIT only if it expects more rows than that. So a shard's filter gets an
    -- alternative that the planner here takes for nearly always true, and the shard's knows is false.
    SELECT string_agg(
        format('(SELECT %s, %s AS hnsw_distance FROM %s WHERE %s %s ORDER BY hnsw_distance LIMIT %L)',
            columns, distance.expression, oid::regclass, conditions,
            CASE relkind WHEN 'f' THEN 'OR (SELECT NULL::integer) IS NOT NULL' END, k),
        ' UNION ALL ') INTO searches
    FROM pg_class WHERE oid = ANY (leaves);

    -- Without MATERIALIZED the plan is a Merge Append, which waits for each shard in turn.
    IF searches IS NOT NULL THEN
        RETURN QUERY EXECUTE format(
            'WITH near AS MATERIALIZED (%s) SELECT %s FROM near ORDER BY hnsw_distance LIMIT %L',
            searches, columns, k);
    END IF;
END
$$;
COMMENT ON FUNCTION hnsw_nearest IS 'searches all partitions of a table at once';
