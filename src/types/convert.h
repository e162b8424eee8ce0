/*
 * Making values, and converting between the types.  Logic is shared by doing the work on a vector:
 * vector_from on the way in, and vector_to on the way out.  Both are free for a vector.
 */
#ifndef HNSW_TYPES_CONVERT_H
#define HNSW_TYPES_CONVERT_H

#include "utils/array.h"

#include "compat.h"
#include "kernels/distance.h"
#include "types/toast.h"
#include "types/value.h"

static inline void *
value_detoast(Datum datum)
{
    struct varlena *value = (struct varlena *) DatumGetPointer(datum);

    return VARATT_IS_EXTENDED(value) ? toast_fetch(value) : value;
}

/* Leaves a short header as it is. */
static inline void *
value_detoast_packed(Datum datum)
{
    struct varlena *value = (struct varlena *) DatumGetPointer(datum);

    return VARATT_IS_COMPRESSED(value) || VARATT_IS_EXTERNAL(value) ? toast_fetch(value) : value;
}

/* Room for any value that has a short header. */
typedef union SmallValue
{
    int32 header;
    char bytes[VARHDRSZ + VARATT_SHORT_MAX];
} SmallValue;

/* Aligns a value with a short header in the room given, which spares an allocation. */
static inline void *
value_detoast_into(Datum datum, SmallValue *room)
{
    struct varlena *value = value_detoast_packed(datum);

    if (!VARATT_IS_SHORT(value))
        return value;
    SET_VARSIZE(room, VARSIZE_SHORT(value) - VARHDRSZ_SHORT + VARHDRSZ);
    memcpy(room->bytes + VARHDRSZ, VARDATA_SHORT(value), VARSIZE_SHORT(value) - VARHDRSZ_SHORT);
    return room;
}

/* A field of a value, given the bytes after its header. */
#define DATA_FIELD(data, type, field) ((data) + offsetof(type, field) - VARHDRSZ)

/* A vector or halfvec read in place.  One with a short header is not aligned. */
typedef struct DenseView
{
    int16 dimensions;
    const char *elements;
} DenseView;

static inline DenseView
dense_view(const char *data)
{
    DenseView view = {.elements = DATA_FIELD(data, Dense, elements)};

    memcpy(&view.dimensions, DATA_FIELD(data, Dense, dimensions), sizeof(view.dimensions));
    return view;
}

static inline DenseView
dense_view_of(Datum datum)
{
    void *value = value_detoast_packed(datum);

    return dense_view(VARDATA_ANY(value));
}

static inline size_t
dense_element_size(ValueKind kind)
{
    return kind == VALUE_HALFVEC ? sizeof(Half) : sizeof(float);
}

static inline float *
vector_floats(const Dense *vector)
{
    return (float *) vector->elements;
}

static inline Half *
halfvec_halves(const Dense *halfvec)
{
    return (Half *) halfvec->elements;
}

static inline SparseElements
sparse_elements(const Sparse *sparse)
{
    return (SparseElements){sparse->count, sparse->indices, sparse_values(sparse)};
}

/* The caller checks the sizes and fills in the elements. */
extern Dense *dense_allocate(ValueKind kind, int dimensions);
extern Sparse *sparse_allocate(int dimensions, int count);
extern ArrayType *flat_array_allocate(Oid element_type, size_t element_size, int count);

/* A vector or halfvec from finite floats. */
extern Dense *dense_from_floats(ValueKind kind, const float *floats, int dimensions);

/* Keeps the non-zero floats.  Without indices, each one's position is its index. */
extern Sparse *sparse_from_floats(int dimensions, const int32 *indices, const float *floats,
                                  int count);

extern Dense *vector_from(ValueKind kind, Datum datum);
extern Datum vector_to(ValueKind kind, const Dense *vector);

#endif
