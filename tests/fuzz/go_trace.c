/* The reader of Go's runtime/trace. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_importer(&GO_IMPORTER, bytes, size);
    return 0;
}
