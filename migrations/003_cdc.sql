-- One row: how the published tables looked at the last recheck.
CREATE TABLE pgcep.watched_tables (
    seen   jsonb NOT NULL,
    single boolean PRIMARY KEY DEFAULT true CHECK (single)
);
INSERT INTO pgcep.watched_tables VALUES ('{}');

-- "The WAL had reached lsn by this time". Replicated transactions bring their
-- own commit times, which are judged against these, so that reading the log
-- again gives the same verdicts.
CREATE TABLE pgcep.clock_marks (
    lsn pg_lsn PRIMARY KEY,
    at  timestamptz NOT NULL
);

-- The tables and indexes that DDL events have accounted for. It has rows only
-- while a rule reads those events, and then always one for the OID 0.
CREATE TABLE pgcep.known_relations (
    relation    oid PRIMARY KEY,
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    index_name  text
);

CREATE FUNCTION pgcep.current_relations() RETURNS SETOF pgcep.known_relations
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid, n.nspname::text, t.relname::text, CASE WHEN c.oid <> t.oid THEN c.relname::text END
    FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
    JOIN pg_class t ON t.oid = coalesce(i.indrelid, c.oid) JOIN pg_namespace n ON n.oid = t.relnamespace
    WHERE t.relkind IN ('r', 'p') AND i.indisvalid IS NOT FALSE
      AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'pgcep')
$$;

-- Writes a DDL event for each difference between the catalog and known_relations.
-- The event trigger and the recheck both call it, so each change is told once.
CREATE FUNCTION pgcep.announce_ddl() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' SET jit = off AS $$
DECLARE
    change record;
BEGIN
    IF NOT EXISTS (SELECT FROM pgcep.known_relations WHERE relation = 0) THEN
        RETURN;
    END IF;
    FOR change IN
        WITH present AS (SELECT * FROM pgcep.current_relations()),
        dropped AS (
            DELETE FROM pgcep.known_relations k
            WHERE relation <> 0 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = k.relation) RETURNING *),
        renamed AS (
            UPDATE pgcep.known_relations k SET (schema_name, table_name, index_name) = (p.schema_name, p.table_name, p.index_name)
            FROM present p WHERE p.relation = k.relation
             AND (k.schema_name, k.table_name, k.index_name) IS DISTINCT FROM (p.schema_name, p.table_name, p.index_name)),
        created AS (
            INSERT INTO pgcep.known_relations SELECT * FROM present p
            WHERE NOT EXISTS (SELECT FROM pgcep.known_relations WHERE relation = p.relation)
            ON CONFLICT DO NOTHING RETURNING *),
        changes AS (SELECT *, false AS created FROM dropped UNION ALL SELECT *, true FROM created)
        SELECT * FROM changes c
        WHERE NOT EXISTS (SELECT FROM pgcep.result_tables r WHERE (r.schema_name, r.table_name) = (c.schema_name, c.table_name))
          -- An index that was only rebuilt, on a table that stayed, is no news.
          AND NOT coalesce((SELECT bool_or(o.index_name = c.index_name) AND bool_and(o.index_name IS NOT NULL) FROM changes o
                            WHERE (o.schema_name, o.table_name) = (c.schema_name, c.table_name) AND o.created <> c.created), false)
        ORDER BY c.created, c.created = (index_name IS NOT NULL), relation
    LOOP
        PERFORM pgcep.append('ddl', convert_to(to_json(change)::text, 'UTF8'));
    END LOOP;
END
$$;
REVOKE ALL ON FUNCTION pgcep.announce_ddl FROM PUBLIC;
