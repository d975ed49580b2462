/* The reader of Perfetto's protobuf traces. */
#include "fuzz.h"

/* Making and using a store takes far longer than reading, so only some inputs go that far. */
#define STORED_ONE_IN 16

static bool discard(void *receiver, const struct event *events, size_t count)
{
    (void)receiver, (void)events, (void)count;
    return true;
}

static void only_read(const uint8_t *bytes, size_t size)
{
    struct input input;
    struct trace trace;
    struct error error;
    trace_init(&trace);
    if (input_open(&input, fuzz_file(bytes, size), &error) && PERFETTO_IMPORTER.recognise(&input))
        PERFETTO_IMPORTER.read(&input, &trace, (struct event_sink){discard, NULL}, &error);
    input_close(&input);
    trace_free(&trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (map_hash(bytes, size) % STORED_ONE_IN)
        only_read(bytes, size);
    else
        fuzz_use_importer(&PERFETTO_IMPORTER, bytes, size);
    return 0;
}
