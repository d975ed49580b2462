/* The reader of Perfetto's protobuf traces. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_importer(&PERFETTO_IMPORTER, bytes, size);
    return 0;
}
