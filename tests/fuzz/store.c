/* Opening a store that came from elsewhere. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_store(fuzz_file(bytes, size), map_hash(bytes, size));
    return 0;
}
