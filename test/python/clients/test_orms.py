"""The pgvector package with SQLAlchemy and Django."""

import numpy as np
import pytest

from clients.corpus import DIMENSIONS, ODD, QUERY, VECTORS, K, assert_nearest, distances
from tools.server import SUPERUSER

RADIUS = float(np.sort(distances("l2", QUERY))[4:6].mean())


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy(app, driver):
    import sqlalchemy as sa
    from pgvector.sqlalchemy import HALFVEC, VECTOR, avg
    from sqlalchemy import orm

    class Item(orm.declarative_base()):
        __tablename__ = "items"
        id = orm.mapped_column(sa.Integer, primary_key=True)
        odd = orm.mapped_column(sa.Boolean)
        embedding = orm.mapped_column(VECTOR(DIMENSIONS))

    half = sa.cast(Item.embedding, HALFVEC(DIMENSIONS))
    for name, column, method, options, ops in (
        ("l2", Item.embedding, "hnsw", {"m": 16, "ef_construction": 64}, "vector_l2_ops"),
        ("ip", Item.embedding, "ivfflat", {"lists": 100}, "vector_ip_ops"),
        ("cosine", half.label("embedding"), "hnsw", {}, "halfvec_cosine_ops"),
    ):
        index = {"using": method, "with": options, "ops": {"embedding": ops}}
        sa.Index(name, column, **{f"postgresql_{key}": value for key, value in index.items()})

    engine = sa.create_engine(app.url(f"postgresql+{driver}"), poolclass=sa.NullPool)
    with engine.begin() as conn:
        conn.execute(sa.text("CREATE EXTENSION IF NOT EXISTS vector"))
        Item.metadata.create_all(conn)
        rows = [{"id": i, "odd": i % 2 == 1, "embedding": v} for i, v in enumerate(VECTORS)]
        conn.execute(sa.insert(Item), rows)
    app.analyze()

    def search(distance, *conditions):
        with orm.Session(engine) as session:
            items = session.scalars(sa.select(Item).where(*conditions).order_by(distance).limit(K))
            found = {item.id: item.embedding for item in items}
        assert np.array_equal(list(found.values()), VECTORS[list(found)])
        return found

    l2 = Item.embedding.l2_distance(QUERY)
    for metric, distance in (
        ("l2", l2),
        ("ip", Item.embedding.max_inner_product(QUERY)),
        ("cosine", half.cosine_distance(QUERY)),
    ):
        assert_nearest(search(distance, Item.odd), metric, where=ODD)
        app.assert_searched(metric)
    assert_nearest(search(l2, l2 < RADIUS), "l2", count=5)
    app.assert_searched("l2")

    with engine.connect() as conn:
        assert np.allclose(conn.scalar(sa.select(avg(Item.embedding))), VECTORS.mean(axis=0))
    assert sa.inspect(engine).get_columns("items")[2]["type"].dim == DIMENSIONS


def test_django(app):
    import django
    from django.conf import settings
    from django.db import connection, migrations, models
    from django.db.migrations.state import ProjectState
    from pgvector import django as pgvector

    address = {"HOST": str(app.server.directory), "USER": SUPERUSER, "NAME": app.dbname}
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **address}}
    )
    django.setup()

    columns = [
        ("id", models.IntegerField(primary_key=True)),
        ("odd", models.BooleanField()),
        ("embedding", pgvector.VectorField(dimensions=DIMENSIONS)),
        ("half", pgvector.HalfVectorField(dimensions=DIMENSIONS)),
    ]
    indexes = [
        pgvector.HnswIndex(name="l2", fields=["embedding"], opclasses=["vector_l2_ops"], m=16),
        pgvector.HnswIndex(name="ip", fields=["half"], opclasses=["halfvec_ip_ops"]),
        pgvector.IvfflatIndex(
            name="cosine", fields=["embedding"], opclasses=["vector_cosine_ops"], lists=100
        ),
    ]
    migration = migrations.Migration("initial", "shop")
    migration.operations = [
        pgvector.VectorExtension(),
        migrations.CreateModel("Item", columns),
        *(migrations.AddIndex("Item", index) for index in indexes),
    ]
    with connection.schema_editor() as editor:
        item = migration.apply(ProjectState(), editor).apps.get_model("shop", "Item")
    item.objects.bulk_create(
        item(id=id_, odd=id_ % 2, embedding=vector, half=vector)
        for id_, vector in enumerate(VECTORS)
    )
    app.analyze()

    for metric, distance in (
        ("l2", pgvector.L2Distance("embedding", QUERY)),
        ("ip", pgvector.MaxInnerProduct("half", pgvector.HalfVector(QUERY))),
        ("cosine", pgvector.CosineDistance("embedding", QUERY)),
    ):
        found = list(item.objects.filter(odd=True).annotate(d=distance).order_by("d")[:K])
        assert_nearest([each.id for each in found], metric, where=ODD)
        assert np.array_equal(found[0].embedding, VECTORS[found[0].id])
        assert found[0].d == pytest.approx(distances(metric, QUERY)[found[0].id], abs=1e-5)
        app.assert_searched(metric)

    near = item.objects.alias(d=pgvector.L2Distance("embedding", QUERY)).filter(d__lt=RADIUS)
    assert_nearest(near.order_by("d").values_list("id", flat=True)[:K], "l2", count=5)
    app.assert_searched("l2")
    connection.close()
