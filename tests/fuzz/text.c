/* The reader of tracefs, trace-cmd, perf script and atrace text. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_importer(&TEXT_IMPORTER, bytes, size);
    return 0;
}
