/* Any bytes are refused or make a sound value. */
#include "postgres.h"

#include "backend.h"
#include "harness.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    backend_reset(size);
    for (ValueKind kind = VALUE_VECTOR; kind <= VALUE_SPARSEVEC; kind++)
        require_round_trips(kind, read_binary(kind, data, size));
    return 0;
}
