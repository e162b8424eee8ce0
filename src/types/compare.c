/* Comparison: element by element, and then the value with fewer dimensions first. */
#include "postgres.h"

#include "types/function.h"

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* Equal bytes are equal elements, and are skipped this many at a time. */
#define BLOCK_BYTES 32

static inline int
count_identical(const void *a, const void *b, int count, int size)
{
    int bytes = 0;

    while (bytes + BLOCK_BYTES <= count * size &&
           memcmp((const char *) a + bytes, (const char *) b + bytes, BLOCK_BYTES) == 0)
        bytes += BLOCK_BYTES;
    return bytes / size;
}

static inline float
dense_element(ValueKind kind, const Dense *dense, int i)
{
    return kind == VALUE_HALFVEC ? half_to_float(halfvec_halves(dense)[i])
                                 : vector_floats(dense)[i];
}

static inline int
compare_dense(ValueKind kind, const Dense *a, const Dense *b, int dimensions)
{
    int i = count_identical(a->elements, b->elements, dimensions, dense_element_size(kind));

    for (; i < dimensions; i++)
        if (dense_element(kind, a, i) != dense_element(kind, b, i))
            return dense_element(kind, a, i) < dense_element(kind, b, i) ? -1 : 1;
    return 0;
}

static inline int
compare_sparse(SparseElements a, SparseElements b, int dimensions)
{
    int common = Min(a.count, b.count);
    int i = 0;

    while (i < common && a.indices[i] == b.indices[i] && a.values[i] == b.values[i])
        i++;

    int32 a_index = i < a.count ? a.indices[i] : dimensions;
    int32 b_index = i < b.count ? b.indices[i] : dimensions;
    int32 index = Min(a_index, b_index);

    if (index >= dimensions)
        return 0;
    return THREE_WAY(a_index == index ? a.values[i] : 0, b_index == index ? b.values[i] : 0);
}

static inline int
compare(ValueKind kind, FunctionCallInfo fcinfo)
{
    void *a = value_detoast(PG_GETARG_DATUM(0));
    void *b = value_detoast(PG_GETARG_DATUM(1));
    int a_dimensions = value_dimensions(kind, a);
    int b_dimensions = value_dimensions(kind, b);
    int shared = Min(a_dimensions, b_dimensions);
    int order = kind == VALUE_SPARSEVEC
                    ? compare_sparse(sparse_elements(a), sparse_elements(b), shared)
                    : compare_dense(kind, a, b, shared);

    /* Sorts and B-trees compare in memory that is not reset. */
    PG_FREE_IF_COPY(a, 0);
    PG_FREE_IF_COPY(b, 1);
    return order != 0 ? order : THREE_WAY(a_dimensions, b_dimensions);
}

static Datum
order_of(ValueKind kind, FunctionCallInfo fcinfo)
{
    PG_RETURN_INT32(compare(kind, fcinfo));
}

#define ORDER_IS(kind, fcinfo, relation) BoolGetDatum(compare(kind, fcinfo) relation 0)

FOR_ALL_TYPES(cmp, order_of);
FOR_ALL_TYPES(lt, ORDER_IS, <);
FOR_ALL_TYPES(le, ORDER_IS, <=);
FOR_ALL_TYPES(eq, ORDER_IS, ==);
FOR_ALL_TYPES(ne, ORDER_IS, !=);
FOR_ALL_TYPES(ge, ORDER_IS, >=);
FOR_ALL_TYPES(gt, ORDER_IS, >);
