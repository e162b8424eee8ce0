"""Runs the recipes in docs/filtering.md as they are printed, and the queries that clients send."""

import random
import re
from pathlib import Path

import pytest
from plans import clustered_vectors, exact_rows, explain, literal, only_searched, rows

DOCS = Path(__file__).parents[2] / "docs" / "filtering.md"
WORDS = [f"word{number}" for number in range(200)]
QUERY = literal(clustered_vectors(1, 8, seed=2)[0][0])


def recipe(heading):
    section = DOCS.read_text().split(f"### {heading}\n")[1]
    return re.search(r"```sql\n(.*?);\n```", section, re.S)[1]


def with_placeholders(query):
    return re.sub(r"\$(\d)", r"%(\1)s", query)


@pytest.fixture(scope="module")
def db(server):
    generator = random.Random(1)
    with server.connect(server.create_database()) as conn:
        conn.execute(
            """CREATE TABLE chunks (id int PRIMARY KEY, document_id int, body text, metadata jsonb,
            embedding vector(8))"""
        )
        with conn.cursor().copy("COPY chunks FROM STDIN") as copy:
            for id_, vector in enumerate(clustered_vectors(20_000, 8, seed=1)[0]):
                body = " ".join(generator.choices(WORDS, k=4))
                copy.write_row((id_, id_ // 5, body, f'{{"k": "{id_ % 4}"}}', literal(vector)))
        conn.execute(
            """CREATE TABLE documents AS SELECT DISTINCT document_id AS id, document_id % 2 AS owner
            FROM chunks;
            ALTER TABLE documents ADD PRIMARY KEY (id);
            CREATE INDEX ON chunks USING hnsw (embedding vector_cosine_ops);
            CREATE INDEX ON chunks (document_id);
            CREATE INDEX ON chunks USING gin (to_tsvector('english', body));
            ANALYZE"""
        )
        yield conn


def check(conn, query, values, count):
    query = with_placeholders(query)
    parameters = {str(number): value for number, value in enumerate(values, 1)}
    found = rows(conn, query, parameters)
    assert len(found) == count
    assert found == exact_rows(conn, query, parameters)
    assert only_searched(explain(conn, query, parameters, analyze=True))
    return found


def test_hybrid_search(db):
    found = check(db, recipe("Hybrid search"), [QUERY, "word7"], 10)
    matches = {row[0] for row in rows(db, "SELECT id FROM chunks WHERE body ~ 'word7\\M'")}
    assert {row[0] in matches for row in found} == {True, False}


def test_best_chunk_per_document(db):
    found = check(db, recipe("Best chunk per document"), [QUERY], 10)
    best = """SELECT document_id FROM chunks GROUP BY 1 ORDER BY min(embedding <=> %s) LIMIT 10"""
    assert [row[:1] for row in found] == rows(db, best, [QUERY])


CLIENT_QUERIES = {
    "LangChain": """SELECT c.*, cosine_distance(embedding, $1) AS distance FROM chunks c
        JOIN documents d ON d.id = document_id WHERE owner = 1 AND metadata @> '{"k": "1"}'
        ORDER BY distance LIMIT 5""",
    "LlamaIndex": """SELECT id, embedding <=> $1 AS distance FROM chunks WHERE metadata->>'k' = '2'
        AND body IS NOT NULL ORDER BY distance LIMIT 2""",
    "Spring AI": """SELECT *, embedding <=> $1 AS distance FROM chunks WHERE embedding <=> $2 < 0.9
        ORDER BY distance LIMIT 5""",
    "Open WebUI": """SELECT near.id FROM (VALUES ($1::vector)) queries (q) JOIN LATERAL
        (SELECT id, embedding <=> q AS distance FROM chunks WHERE document_id > 100
        ORDER BY embedding <=> q LIMIT 5) near ON true ORDER BY distance""",
    "Immich": """SELECT c.id FROM documents d JOIN chunks c ON d.id = document_id WHERE owner = 0
        ORDER BY embedding <=> $1, c.id LIMIT 5 OFFSET 5""",
    "neighbor": """SELECT * FROM chunks WHERE embedding IS NOT NULL
        ORDER BY embedding <=> $1 LIMIT 5""",
}


@pytest.mark.parametrize("client", CLIENT_QUERIES)
def test_client_query(db, client):
    query = CLIENT_QUERIES[client]
    check(db, query, [QUERY, QUERY], int(re.search(r"LIMIT (\d+)", query)[1]))
