/* The little of a server that the input and output functions need. */
#ifndef HNSW_FUZZ_BACKEND_H
#define HNSW_FUZZ_BACKEND_H

/* Frees all that palloc gave, and picks the SIMD path for the next input. */
extern void backend_reset(size_t choice);

#endif
