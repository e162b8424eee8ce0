/* Calls the types' input and output functions outside a server. */
#ifndef HNSW_FUZZ_HARNESS_H
#define HNSW_FUZZ_HARNESS_H

#include "types/value.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each returns NULL where the server would raise an error. */
extern void *read_text(ValueKind kind, const char *text);
extern void *read_binary(ValueKind kind, const void *data, size_t size);

/* Aborts unless the value is NULL, or its text and binary forms read back as the same bytes. */
extern void require_round_trips(ValueKind kind, const void *value);

#endif
