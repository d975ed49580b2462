/* The reader of whywait's own text format. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_importer(&EVENTS_IMPORTER, bytes, size);
    return 0;
}
