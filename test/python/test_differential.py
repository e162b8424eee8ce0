"""Runs pgvector as a black box beside us, and compares catalogs, values and SQLSTATEs.

docs/types.md lists the deliberate differences. Each one that shows here is named where it does.
"""

import itertools
import math
import random
import struct

import psycopg
import pytest
from psycopg import pq

DENSE = ("vector", "halfvec")
TYPES = (*DENSE, "sparsevec")
ARRAYS = ("integer[]", "real[]", "float8[]", "numeric[]")
DIMENSIONS = (1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 100, 768, 3000)
EDGES = (0.0, -0.0, 1.0, -1.0, 0.1, 1e-45, 1e-30, 2.9e-8, 3e-8, 6e-5, 65504.0, 65520.0, 3e38, -3e38)


def outcome(conn, query, parameters):
    try:
        return conn.execute(query, parameters).fetchall()
    except psycopg.Error as error:
        assert error.sqlstate, error
        return error.sqlstate


class Both:
    """The two extensions, asked the same questions."""

    def __init__(self, ours, theirs):
        self.connections = ours, theirs
        self.answers = 0

    def ask(self, query, *parameters):
        ours, theirs = (outcome(conn, query, parameters or None) for conn in self.connections)
        assert theirs != "42601", query
        self.answers += isinstance(theirs, list)
        return ours, theirs

    def agree(self, query, *parameters):
        ours, theirs = self.ask(query, *parameters)
        assert ours == theirs, (query, parameters)

    def agree_on_value(self, kind, expression, *parameters):
        """Compares the text and the binary form."""
        self.agree(f"SELECT v::text, {kind}_send(v) FROM (SELECT {expression}) s(v)", *parameters)


@pytest.fixture
def both(conn, pgvector_conn):
    pair = Both(conn, pgvector_conn)
    libraries = pair.ask("SELECT probin FROM pg_proc WHERE proname = 'vector_in'")
    assert libraries == ([("$libdir/hnsw",)], [("$libdir/vector",)])
    pair.answers = 0
    yield pair
    assert pair.answers, "no query succeeded"


@pytest.fixture
def rng():
    return random.Random(1)


def literal(kind, numbers):
    if kind != "sparsevec":
        return f"[{','.join(map(repr, numbers))}]"
    pairs = (f"{index}:{number!r}" for index, number in enumerate(numbers, 1) if number)
    return f"{{{','.join(pairs)}}}/{len(numbers)}"


def ordinary(rng, dimensions):
    scale, zeros = 10 ** rng.uniform(-3, 2), rng.choice((0, 0.7))
    return [0.0 if rng.random() < zeros else rng.gauss(0, scale) for _ in range(dimensions)]


def samples(rng):
    yield from (ordinary(rng, dimensions) for dimensions in DIMENSIONS)
    yield from ([edge] for edge in EDGES)
    yield from (rng.choices(EDGES, k=rng.randint(2, 4)) for _ in range(40))


def sample_pairs(rng):
    yield from ((ordinary(rng, size), ordinary(rng, size)) for size in DIMENSIONS)
    yield from (([a], [b]) for a, b in itertools.product(EDGES, repeat=2))
    yield [1.0], [1.0, 2.0]


# The access methods' own functions take "internal" alone, and are not for users to call.
CATALOGS = {
    "types": """
        SELECT typname, typlen, typbyval, typalign, typstorage, typcategory, typispreferred,
            typdelim, concat_ws(' ', typinput, typoutput, typreceive, typsend, typmodin, typmodout)
        FROM pg_type WHERE typname ~ '^_?(vector|halfvec|sparsevec)$'""",
    "functions": """
        SELECT oid::regprocedure::text, prorettype::regtype::text, prokind, provolatile,
            proisstrict, proparallel, proleakproof, prosecdef, proretset, proargnames
        FROM pg_proc WHERE oid >= 16384 AND proname !~ '^(hnsw|ivfflat)'""",
    "operators": """
        SELECT oid::regoperator::text, oprcode::regprocedure::text, oprcom::regoperator::text,
            oprnegate::regoperator::text, oprcanmerge, oprcanhash,
            replace(concat_ws(' ', oprrest, oprjoin), 'neq', 'eq') -- <> has its own estimators
        FROM pg_operator WHERE oid >= 16384""",
    "casts": """
        SELECT castsource::regtype::text, casttarget::regtype::text, castfunc::regprocedure::text,
            castcontext, castmethod
        FROM pg_cast WHERE oid >= 16384""",
    "aggregates": """
        SELECT aggfnoid::regprocedure::text, aggtranstype::regtype::text, agginitval,
            concat_ws(' ', aggtransfn, aggfinalfn, aggcombinefn, aggsortop, aggfinalmodify)
        FROM pg_aggregate WHERE aggfnoid::oid >= 16384""",
    "btree": """
        SELECT opcname, opcdefault, amopstrategy, amopopr::regoperator::text, amproc::text
        FROM pg_opclass c JOIN pg_am am ON am.oid = opcmethod
        JOIN pg_amop ON amopfamily = opcfamily JOIN pg_amproc ON amprocfamily = opcfamily
        WHERE c.oid >= 16384 AND amname = 'btree'""",
}


@pytest.mark.parametrize("catalog", CATALOGS)
def test_catalog(both, catalog):
    ours, theirs = both.ask(CATALOGS[catalog])
    assert theirs
    assert set(ours) == set(theirs)


def test_untyped_arguments_resolve_alike(both):
    operands = ("'[1,2]'", "'{1,2}'::real[]", *(f"'[1,2]'::vector::{kind}" for kind in TYPES))
    for a in operands:
        for function in ("vector_dims", "vector_norm", "l2_norm", "l2_normalize", "avg", "sum"):
            both.agree(f"SELECT pg_typeof({function}({a}))::text")
        for b in operands:
            both.agree(f"SELECT pg_typeof(cosine_distance({a}, {b}))::text")
            for operator in ("<->", "<#>", "+", "||", "=", "<"):
                both.agree(f"SELECT pg_typeof({a} {operator} {b})::text")


NUMBERS = [
    *("0", "-0", "+1", ".5", "5.", "1.e2", "1E+2", "0x1p3", "007", "1e-45", "1e-46", "1e-400"),
    *("3.4028235e38", "3.4028236e38", "1e39", "65519.99", "65520", "16777217", "0e999999999999"),
    *("nan", "-NaN", "inf", "-Infinity", "", ".", "-", "e5", "1e", "1e+", "--1", "1.2.3", "1x"),
    *("0." + "0" * 30 + "1", "1" * 30, "0." + "3" * 50, " 1 ", "\t1\n", "1_0", "0x"),
]
LISTS = ["", " ", "[", "]", "[]", "[ ]", "[1", "[1,", "[1,]", "[,1]", "[1,,2]", "1,2", "[1]x"]
SPARSE_TEXTS = [
    *("", "{", "{}", "{}/", "{}/0", "{}/-1", "{}/1", "{}/1x", "{}/1000000000", "{}/1000000001"),
    *("{}/" + "9" * 30, " { 2 : 1 , +1 : 3 } / +3 ", "{0:1}/1", "{0:0}/1", "{2:1}/1", "{-1:1}/1"),
    *("{1:1,1:2}/2", "{1:0,1:2}/2", "{1:1,}/2", "{1}/2", "{:1}/2", "{1.5:1}/2", "{1:1 2:1}/2"),
    *("{" + "9" * 30 + ":1}/5", "{3:3,1:1,2:2}/3", "[1,2]"),
]


@pytest.mark.parametrize("kind", TYPES)
def test_text(both, rng, kind):
    if kind == "sparsevec":
        texts = SPARSE_TEXTS + [f"{{1:{number}}}/2" for number in NUMBERS]
    else:
        texts = LISTS + [f"[{number}]" for number in NUMBERS]
    texts += [literal(kind, numbers) for numbers in samples(rng)]
    texts += [literal(kind, [1] * size) for size in (16000, 16001)]
    for text, typmod in itertools.product(texts, (-1, 2)):
        both.agree_on_value(kind, f"{kind}_in(%s::text::cstring, 0, %s)", text, typmod)
    for modifier in ("0", "1", "2", "-1", "16000", "16001", "1000000001", "1,2", "a"):
        both.agree(f"SELECT %s::text::{kind}({modifier})::text", literal(kind, [1]))


def test_every_half_reads_and_prints_alike(both):
    halves = [struct.unpack("<e", struct.pack("<H", bits))[0] for bits in range(0x7C00)]
    ties = [(low + high) / 2 for low, high in itertools.pairwise(halves)]
    numbers = halves + ties + [-tie * (1 + 2**-22) for tie in ties]
    for start in range(0, len(numbers), 9999):
        text = literal("halfvec", numbers[start : start + 9999])
        both.agree_on_value("halfvec", "%s::text::halfvec", text)


def test_random_floats_read_and_print_alike(both, rng):
    for style in ("{!r}", "{:.9g}", "{:.6f}", "{:.25e}"):
        floats = struct.unpack("<16000f", rng.randbytes(64000))
        text = ",".join(style.format(each) for each in floats if math.isfinite(each))
        both.agree_on_value("vector", "%s::text::vector", f"[{text}]")


def binary_form(kind, numbers):
    if kind != "sparsevec":
        code = "e" if kind == "halfvec" else "f"
        return struct.pack(f">hh{len(numbers)}{code}", len(numbers), 0, *numbers)
    count = len(numbers)
    return struct.pack(f">3i{count}i{count}f", 2 * count, count, 0, *range(count), *numbers)


def receive(conn, kind, message):
    query = f"SELECT $1::{kind}::text".encode()
    result = conn.pgconn.exec_params(query, [message], param_formats=[pq.Format.BINARY])
    return result.error_field(pq.DiagnosticField.SQLSTATE) or [result.get_value(0, 0)]


@pytest.mark.parametrize("kind", TYPES)
def test_binary(both, rng, kind):
    lists = [ordinary(rng, size) for size in DIMENSIONS]
    lists += [[], [0.0], [math.nan], [1, -math.inf], [1] * 16000, [1] * 16001]
    messages = [binary_form(kind, numbers) for numbers in lists]
    sound = binary_form(kind, [1, -2, 0.5])
    messages += [sound + b"\0", *(sound[:length] for length in range(len(sound)))]
    for at, byte in itertools.product(range(len(sound)), (0, 1, 2, 0x7F, 0x80, 0xFF)):
        messages.append(sound[:at] + bytes([byte]) + sound[at + 1 :])
    for message in messages:
        ours, theirs = (receive(conn, kind, message) for conn in both.connections)
        assert ours == theirs, message[:60].hex()
        both.answers += isinstance(theirs, list)


@pytest.mark.parametrize("kind", TYPES)
def test_stored_bytes(both, rng, kind):
    for conn in both.connections:
        conn.execute(f"CREATE CAST ({kind} AS bytea) WITHOUT FUNCTION")
    for numbers in samples(rng):
        both.agree(f"SELECT %s::text::{kind}::bytea", literal(kind, numbers))


@pytest.mark.parametrize("source", TYPES)
def test_casts_between_types(both, rng, source):
    for numbers in samples(rng):
        text = literal(source, numbers)
        both.agree(f"SELECT %s::text::{source}::real[]::text", text)
        for target, modifier in itertools.product(TYPES, ("", "(2)")):
            both.agree_on_value(target, f"%s::text::{source}::{target}{modifier}", text)
    for target in TYPES:
        both.agree_on_value(target, f"'{{}}/16001'::sparsevec::{target}")


@pytest.mark.parametrize("source", ARRAYS)
def test_casts_from_arrays(both, rng, source):
    texts = ["{}", "{{1}}", "{1,NULL}", "[5:6]={1,2}", "{NaN}", "{-Infinity}", "{1e300}"]
    texts += [
        "{1e-300}",
        "{16777217,-2147483648}",
        "{1.0004882812500004}",
        "{0" + ",0" * 16000 + "}",
    ]
    lists = [[round(x) for x in each] if source == ARRAYS[0] else each for each in samples(rng)]
    texts += [f"{{{','.join(map(repr, numbers))}}}" for numbers in lists]
    for text, target, modifier in itertools.product(texts, TYPES, ("", "(2)")):
        both.agree_on_value(target, f"%s::text::{source}::{target}{modifier}", text)


def test_array_with_too_many_nonzeros_is_refused(both):
    """pgvector makes such a value, and then cannot read it back."""
    ours, _ = both.ask("SELECT array_fill(1, '{16001}')::sparsevec IS NULL")
    assert ours == "54000"


def assert_close(ours, theirs, tolerance, context):
    if isinstance(ours, list) and isinstance(theirs, list):
        expected = pytest.approx(theirs[0][0], rel=0, abs=tolerance, nan_ok=True)
        assert ours[0][0] == expected, context
    else:
        assert ours == theirs, context


@pytest.mark.parametrize("kind", TYPES)
def test_distances(both, rng, kind):
    for a, b in sample_pairs(rng):
        texts = literal(kind, a), literal(kind, b)
        length = math.dist(a, b) if len(a) == len(b) else 0
        products = math.hypot(*a) * math.hypot(*b)
        scales = {
            "l2_distance": length,
            "l1_distance": length * math.sqrt(len(a)),
            "inner_product": products,
            "cosine_distance": 1,
            f"{kind}_l2_squared_distance": length**2,
            f"{kind}_negative_inner_product": products,
            f"{kind}_spherical_distance": math.sqrt(products) * 10,
        }
        for function, scale in scales.items():
            query = f"SELECT {function}(%s::text::{kind}, %s::text::{kind})"
            # Only the order of summing differs, so one term leaves no room.
            tolerance = 0 if len(a) == 1 else 1e-5 * scale
            assert_close(*both.ask(query, *texts), tolerance, (function, texts))


def test_bit_distances(both, rng):
    pairs = [("", ""), ("00", "00"), ("10", "01"), ("1", "10")]
    for size in (*DIMENSIONS, 64, 65, 512):
        pairs.append(tuple("".join(rng.choices("01", k=size)) for _ in range(2)))
    for (a, b), operator in itertools.product(pairs, ("<~>", "<%%>")):
        both.agree(f"SELECT %s::text::varbit {operator} %s::text::varbit", a, b)


@pytest.mark.parametrize("kind", TYPES)
def test_comparison(both, rng, kind):
    choices = (0.0, 0.0, -0.0, 1.0, -1.0)
    lists = [rng.choices(choices, k=rng.randint(1, 4)) for _ in range(60)]
    lists += [[1.0] * 37 + numbers for numbers in lists[:20]]
    both.agree(
        f"""
        WITH v AS (SELECT * FROM unnest(%s::text[]::{kind}[]) WITH ORDINALITY AS u(v, n))
        SELECT a::text, b::text, {kind}_cmp(a, b), a < b, a <= b, a = b, a <> b, a >= b, a > b
        FROM v AS x(a, i), v AS y(b, j) ORDER BY i, j""",
        [literal(kind, numbers) for numbers in lists],
    )


@pytest.mark.parametrize("kind", TYPES)
def test_norms(both, rng, kind):
    norm = "vector_norm" if kind == "vector" else "l2_norm"
    for numbers in samples(rng):
        text = literal(kind, numbers)
        answers = both.ask(f"SELECT {norm}(%s::text::{kind})", text)
        assert_close(*answers, 1e-13 * math.hypot(*numbers), text)
        both.agree_on_value(kind, f"l2_normalize(%s::text::{kind})", text)


@pytest.mark.parametrize("kind", DENSE)
def test_arithmetic(both, rng, kind):
    pairs = [*sample_pairs(rng), ([1] * 8000, [2] * 8000), ([1] * 16000, [2])]
    for (a, b), operator in itertools.product(pairs, ("+", "-", "*", "||")):
        expression = f"%s::text::{kind} {operator} %s::text::{kind}"
        both.agree_on_value(kind, expression, literal(kind, a), literal(kind, b))


@pytest.mark.parametrize("kind", DENSE)
def test_shapes(both, rng, kind):
    for numbers in samples(rng):
        query = f"SELECT vector_dims(v), binary_quantize(v) FROM CAST(%s::text AS {kind}) v"
        both.agree(query, literal(kind, numbers))
    limits = (-(2**31), 4 - 2**31, -1, 0, 1, 2, 3, 4, 2**31 - 1)
    for start, count in itertools.product(limits, repeat=2):
        both.agree_on_value(kind, f"subvector('[1,2,3]'::{kind}, %s::int, %s::int)", start, count)


@pytest.mark.parametrize("kind", DENSE)
def test_aggregates(both, rng, kind):
    groups = [[], [None], *sample_pairs(rng)]
    groups += [[None, *(ordinary(rng, size) for _ in range(9))] for size in DIMENSIONS]
    for group, aggregate in itertools.product(groups, ("avg", "sum")):
        texts = [numbers and literal(kind, numbers) for numbers in group]
        rows = f"FROM unnest(%s::text[]::{kind}[]) u(v)"
        both.agree_on_value(kind, f"{aggregate}(v) {rows}", texts)
        both.agree(f"SELECT ({aggregate}(v) OVER (ROWS 2 PRECEDING))::text {rows}", texts)

    states = ("{0}", "{1}", "{0,5}", "{2,3}", "{2,3,4}", "{1,1e30}", "{1,1e308}", "{1,NaN}")
    for state in states:
        both.agree(f"SELECT {kind}_avg(%s::float8[])::text", state)
        both.agree(f"SELECT {kind}_accum(%s::float8[], '[1]')::text", state)
        for other in states:
            both.agree(f"SELECT {kind}_combine(%s::float8[], %s::float8[])::text", state, other)
