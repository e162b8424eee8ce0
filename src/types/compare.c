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
dense_element(ValueKind kind, DenseView dense, int i)
{
    return kind == VALUE_HALFVEC ? half_to_float(((const UnalignedHalf *) dense.elements)[i])
                                 : ((const UnalignedFloat *) dense.elements)[i];
}

static inline int
compare_dense(ValueKind kind, DenseView a, DenseView b)
{
    int shared = Min(a.dimensions, b.dimensions);
    int i = count_identical(a.elements, b.elements, shared, dense_element_size(kind));

    for (; i < shared; i++)
        if (dense_element(kind, a, i) != dense_element(kind, b, i))
            return THREE_WAY(dense_element(kind, a, i), dense_element(kind, b, i));
    return THREE_WAY(a.dimensions, b.dimensions);
}

static inline int
compare_sparse(const Sparse *a, const Sparse *b)
{
    int shared = Min(a->dimensions, b->dimensions);
    const float *a_values = sparse_values(a);
    const float *b_values = sparse_values(b);
    int i = 0;

    while (i < Min(a->count, b->count) && a->indices[i] == b->indices[i] &&
           a_values[i] == b_values[i])
        i++;

    int32 a_index = i < a->count ? a->indices[i] : shared;
    int32 b_index = i < b->count ? b->indices[i] : shared;
    int32 index = Min(a_index, b_index);

    if (index >= shared)
        return THREE_WAY(a->dimensions, b->dimensions);
    return THREE_WAY(a_index == index ? a_values[i] : 0, b_index == index ? b_values[i] : 0);
}

static inline int
compare(ValueKind kind, FunctionCallInfo fcinfo)
{
    void *a = value_detoast_packed(PG_GETARG_DATUM(0));
    void *b = value_detoast_packed(PG_GETARG_DATUM(1));
    SmallValue rooms[2];
    int order = kind == VALUE_SPARSEVEC
                    ? compare_sparse(value_detoast_into(PointerGetDatum(a), &rooms[0]),
                                     value_detoast_into(PointerGetDatum(b), &rooms[1]))
                    : compare_dense(kind, dense_view(VARDATA_ANY(a)), dense_view(VARDATA_ANY(b)));

    /* Sorts and B-trees compare in memory that is not reset. */
    PG_FREE_IF_COPY(a, 0);
    PG_FREE_IF_COPY(b, 1);
    return order;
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
