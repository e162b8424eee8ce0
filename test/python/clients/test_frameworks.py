"""LangChain's and LlamaIndex's stores. Their imports are slow, so each test makes its own."""

import asyncio

import pytest

from clients.corpus import DIMENSIONS, IDS, ODD, QUERY, VECTORS, K, assert_nearest, distances

TEXTS = [str(id_) for id_ in IDS]
METADATA = [{"parity": "odd" if odd else "even"} for odd in ODD]


@pytest.fixture
def embeddings():
    from langchain_core.embeddings import Embeddings

    class Seeded(Embeddings):
        def embed_documents(self, texts):
            return [VECTORS[int(text)].tolist() for text in texts]

        def embed_query(self, text):
            return QUERY.tolist()

    return Seeded()


def check_langchain(app, store, index, metric, odd_only, among=IDS >= 0):
    for conditions, where in ((None, among), (odd_only, among & ODD)):
        found = store.similarity_search_with_score("question", k=K, filter=conditions)
        ids = [int(document.page_content) for document, _ in found]
        assert_nearest(ids, metric, where=where)
        scores = [abs(score) for _, score in found]
        assert scores == pytest.approx(abs(distances(metric, QUERY)[ids]), abs=1e-5)
        app.assert_searched(index)


@pytest.mark.parametrize(("strategy", "metric"), [("cosine", "cosine"), ("inner", "ip")])
def test_langchain_collections(app, embeddings, strategy, metric):
    """Two collections share a table whose column declares no dimension."""
    from langchain_postgres.vectorstores import DistanceStrategy, PGVector

    options = {
        "connection": app.url("postgresql+psycopg"),
        "distance_strategy": DistanceStrategy(strategy),
    }
    store = PGVector(embeddings, collection_name="ours", **options)
    other = PGVector(embeddings, collection_name="theirs", **options)
    store.add_texts(TEXTS[400:], METADATA[400:], TEXTS[400:])
    other.add_texts(TEXTS[:400], METADATA[:400], TEXTS[:400])
    index = (
        f"CREATE INDEX near ON langchain_pg_embedding USING hnsw (embedding vector_{metric}_ops)"
    )
    app.server.psql(f"{index}; ANALYZE", app.dbname)
    check_langchain(app, store, "near", metric, {"parity": {"$eq": "odd"}}, IDS >= 400)

    nearest = [document.id for document in store.similarity_search("question", k=K)]
    store.delete(nearest)
    app.log.forget()
    remaining = (IDS >= 400) & [text not in nearest for text in TEXTS]
    check_langchain(app, store, "near", metric, {"parity": {"$in": ["odd"]}}, remaining)


def test_langchain_table(app, embeddings):
    from langchain_postgres import Column, PGEngine, PGVectorStore
    from langchain_postgres.v2 import indexes

    engine = PGEngine.from_connection_string(app.url("postgresql+asyncpg"))
    columns = {"metadata_columns": [Column("parity", "text")], "id_column": Column("id", "text")}
    engine.init_vectorstore_table("chunks", DIMENSIONS, **columns)

    def open_store(options):
        columns = {"metadata_columns": ["parity"], "id_column": "id"}
        return PGVectorStore.create_sync(
            engine, embeddings, "chunks", index_query_options=options, **columns
        )

    open_store(None).add_texts(TEXTS, METADATA, TEXTS)
    app.analyze()
    for index, options in (
        (indexes.HNSWIndex(name="near"), indexes.HNSWQueryOptions(ef_search=60)),
        (indexes.IVFFlatIndex(name="near"), indexes.IVFFlatQueryOptions(probes=10)),
    ):
        store = open_store(options)
        store.apply_vector_index(index)
        check_langchain(app, store, "near", "cosine", {"parity": "odd"})
        store.drop_vector_index("near")
    asyncio.run(engine.close())


@pytest.mark.parametrize("type_", ["vector", "halfvec"])
def test_llama_index(app, type_):
    from llama_index.core.schema import TextNode
    from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
    from llama_index.vector_stores.postgres import PGVectorStore

    store = PGVectorStore.from_params(
        connection_string=app.url("postgresql+psycopg2"),
        async_connection_string=app.url("postgresql+asyncpg"),
        table_name="chunks",
        embed_dim=DIMENSIONS,
        use_halfvec=type_ == "halfvec",
        hnsw_kwargs={
            "hnsw_m": 16,
            "hnsw_ef_construction": 64,
            "hnsw_ef_search": 40,
            "hnsw_dist_method": f"{type_}_cosine_ops",
        },
    )
    store.add(
        [
            TextNode(id_=text, text=text, metadata=metadata, embedding=vector.tolist())
            for text, metadata, vector in zip(TEXTS, METADATA, VECTORS, strict=True)
        ]
    )
    app.analyze()
    odd_only = MetadataFilters(filters=[MetadataFilter(key="parity", value="odd")])

    def check(result, where):
        assert_nearest(result.ids, "cosine", where=where)
        exact = 1 - distances("cosine", QUERY)[[int(id_) for id_ in result.ids]]
        assert result.similarities == pytest.approx(exact, abs=1e-5)
        app.assert_searched("data_chunks_embedding_idx")

    async def run():
        for filters, where in ((None, IDS >= 0), (odd_only, ODD)):
            query = VectorStoreQuery(QUERY.tolist(), similarity_top_k=K, filters=filters)
            check(store.query(query), where)
            check(await store.aquery(query), where)
        await store.close()

    asyncio.run(run())
