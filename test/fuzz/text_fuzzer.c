/* Any text is refused or makes a sound value, and a number at its start reads as with strtof. */
#include "postgres.h"

#include "backend.h"
#include "harness.h"
#include "kernels/decimal.h"

static void
require_same_as_strtof(const char *text)
{
    char *expected_end;
    float expected = strtof(text, &expected_end);
    float value;
    const char *end = decimal_parse(text, text + strlen(text), &value);

    if (end != NULL && (end != expected_end || float_to_bits(value) != float_to_bits(expected)))
        abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    backend_reset(size);

    char *text = memcpy(palloc(size + 1), data, size);

    text[size] = '\0';
    require_same_as_strtof(text + (*text == '['));
    for (ValueKind kind = VALUE_VECTOR; kind <= VALUE_SPARSEVEC; kind++)
        require_round_trips(kind, read_text(kind, text));
    return 0;
}
