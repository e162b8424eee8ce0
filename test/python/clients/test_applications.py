"""The set-up and searches of clients that cannot run here, sent through psycopg."""

import json

import numpy as np
import pytest
from pgvector.psycopg import register_vector

from clients.corpus import (
    DIMENSIONS,
    IDS,
    ODD,
    QUERIES,
    QUERY,
    ROWS,
    VECTORS,
    K,
    assert_nearest,
    distances,
)

VECTOR = f"vector({DIMENSIONS})"


@pytest.fixture
def db(app):
    with app.connect(prepare_threshold=0) as conn:
        conn.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(conn)
        yield conn


def create(db, script, table, columns=lambda id_: ()):
    """Runs the script, then loads rows of an id, the given columns and a vector."""
    db.execute(script, prepare=False)
    with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for id_, vector in enumerate(VECTORS):
            copy.write_row((id_, *columns(id_), vector))
    db.execute("ANALYZE")


def each_plan_mode(db):
    """These clients prepare their statements, so each has to work with both kinds of plan."""
    for mode in ("force_custom_plan", "force_generic_plan"):
        db.execute(f"SET plan_cache_mode = {mode}")
        yield


def ids(cursor):
    return [row[0] for row in cursor]


def test_spring_ai(app, db):
    script = f"""CREATE TABLE vector_store (id int PRIMARY KEY, metadata json, embedding {VECTOR});
        CREATE INDEX IF NOT EXISTS near ON vector_store USING HNSW (embedding vector_cosine_ops)"""
    create(db, script, "vector_store", lambda id_: [json.dumps({"parity": id_ % 2})])
    search = """SELECT *, embedding <=> %s AS distance FROM vector_store
        WHERE embedding <=> %s < %s {} ORDER BY distance LIMIT %s"""
    odd_only = "AND metadata::jsonb @@ '$.parity == 1'::jsonpath"
    for _ in each_plan_mode(db):
        for condition, where in (("", IDS >= 0), (odd_only, ODD)):
            tight = float(np.sort(distances("cosine", QUERY)[where])[2:4].mean())
            for threshold, count in ((1.0, K), (tight, 3)):
                found = ids(db.execute(search.format(condition), (QUERY, QUERY, threshold, K)))
                assert_nearest(found, "cosine", where=where, count=count)
                app.assert_searched("near")


def test_open_webui(app, db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    script = f"""CREATE TABLE document_chunk
            (id text PRIMARY KEY, collection_name text, vector {VECTOR});
        CREATE INDEX IF NOT EXISTS near ON document_chunk
            USING ivfflat (vector vector_cosine_ops) WITH (lists = 100);
        CREATE INDEX ON document_chunk (collection_name)"""
    create(db, script, "document_chunk", lambda id_: [f"collection {id_ % 2}"])
    assert any("ivfflat" in notice for notice in notices)
    search = f"""SELECT result.id, query_vectors.qid
        FROM (VALUES (0, CAST(%s AS {VECTOR})), (1, CAST(%s AS {VECTOR}))) query_vectors (qid, q)
        JOIN LATERAL (SELECT id, vector <=> q AS distance FROM document_chunk
            WHERE collection_name = %s ORDER BY vector <=> q LIMIT %s) result ON true
        ORDER BY query_vectors.qid, result.distance"""
    arrays = [query.tolist() for query in QUERIES[:2]]
    for _ in each_plan_mode(db):
        found = db.execute(search, (*arrays, "collection 1", K)).fetchall()
        for number, query in enumerate(QUERIES[:2]):
            assert_nearest([id_ for id_, qid in found if qid == number], "cosine", query, ODD)
        app.assert_searched("near")


def test_immich(app, db):
    version = "SELECT installed_version FROM pg_available_extensions WHERE name = 'vector'"
    assert (0, 5) <= tuple(map(int, db.execute(version).fetchone()[0].split("."))) < (1,)
    script = f"""CREATE TABLE asset (id int PRIMARY KEY, "ownerId" int, "deletedAt" timestamptz);
        INSERT INTO asset SELECT id, id % 2 FROM generate_series(0, {ROWS - 1}) AS id;
        CREATE TABLE asset_exif AS SELECT id AS "assetId" FROM asset;
        ALTER TABLE asset_exif ADD PRIMARY KEY ("assetId");
        CREATE TABLE smart_search ("assetId" int PRIMARY KEY REFERENCES asset, embedding {VECTOR});
        ALTER TABLE smart_search ALTER embedding SET STORAGE EXTERNAL;
        CREATE INDEX near ON smart_search USING hnsw (embedding vector_cosine_ops)
            WITH (ef_construction = 300, m = 16)"""
    create(db, script, "smart_search")
    search = """SELECT asset.* FROM asset JOIN asset_exif ON asset.id = asset_exif."assetId"
        JOIN smart_search ON asset.id = smart_search."assetId"
        WHERE "ownerId" = ANY (%s::int[]) AND "deletedAt" IS NULL
        ORDER BY smart_search.embedding <=> %s, asset.id LIMIT %s OFFSET %s"""
    for _ in each_plan_mode(db):
        first = ids(db.execute(search, ([1], QUERY, K, 0)))
        app.assert_searched("near")
        second = ids(db.execute(search, ([1], QUERY, K, K)))
        app.assert_searched("near")
        assert_nearest(first + second, "cosine", where=ODD, count=2 * K)


def test_rails_neighbor(app, db):
    script = f"""CREATE TABLE items (id bigint PRIMARY KEY, embedding {VECTOR});
        INSERT INTO items VALUES (-1, NULL);
        CREATE INDEX near ON items USING hnsw (embedding vector_l2_ops)"""
    create(db, script, "items")
    distance = f""""items"."embedding" <-> '{VECTORS[0].tolist()}'"""
    search = f"""SELECT "items"."id", {distance} AS neighbor_distance FROM "items"
        WHERE "items"."id" != %s AND "items"."embedding" IS NOT NULL ORDER BY {distance}"""
    for _ in each_plan_mode(db):
        assert_nearest(ids(db.execute(f"{search} LIMIT %s", (0, K))), "l2", VECTORS[0], IDS > 0)
        app.assert_searched("near")
    assert_nearest(ids(db.execute(search, [0])), "l2", VECTORS[0], IDS > 0, count=ROWS - 1)


def test_benchmark_suites(app, db):
    """ann-benchmarks and VectorDBBench."""
    half, bit = f"halfvec({DIMENSIONS})", f"bit({DIMENSIONS})"
    script = f"""CREATE TABLE items (id int, embedding {VECTOR});
        ALTER TABLE items ALTER COLUMN embedding SET STORAGE PLAIN"""
    db.execute(script, prepare=False)
    with db.cursor().copy("COPY items (id, embedding) FROM STDIN WITH (FORMAT BINARY)") as copy:
        copy.set_types(["int4", "vector"])
        for row in enumerate(VECTORS):
            copy.write_row(row)
    # Neither runs ANALYZE.
    script = f"""SET hnsw.ef_search = 100; SET hnsw.iterative_scan = relaxed_order;
        CREATE INDEX whole ON items USING hnsw (embedding vector_l2_ops)
            WITH (m = 24, ef_construction = 200);
        CREATE INDEX half ON items USING hnsw ((embedding::{half}) halfvec_cosine_ops);
        CREATE INDEX bits ON items
            USING hnsw ((binary_quantize(embedding)::{bit}) bit_hamming_ops)"""
    db.execute(script, prepare=False)

    quantized = f"binary_quantize(embedding)::{bit} <~> binary_quantize(%(q)s)"
    searches = (
        ("whole", "l2", "items", "embedding <-> %(q)s"),
        ("half", "cosine", "items", f"embedding::{half} <=> %(q)s::{half}"),
        ("bits", "hamming", "items", quantized),
        (
            "bits",
            "cosine",
            f"(SELECT * FROM items ORDER BY {quantized} LIMIT 300) s",
            "embedding <=> %(q)s",
        ),
    )
    for _ in each_plan_mode(db):
        for index, metric, source, order in searches:
            # In so small a table, an exact scan of bits is cheaper than a search.
            db.execute(f"SET enable_seqscan = {index != 'bits'}")
            search = f"SELECT id FROM {source} ORDER BY {order} LIMIT %(k)s::int"
            assert_nearest(ids(db.execute(search, {"q": QUERY, "k": K}, binary=True)), metric)
            app.assert_searched(index)
