/* The recorder's reader of notes, which the recorded program is free to forge. */
#include <string.h>

#include "fuzz.h"
#include "record/preload/note_reader.h"

#define AUTHORS 4
/* Above any real one, so that nothing is read from /proc. */
#define PID 5000000

struct notes {
    const uint8_t *bytes;
    size_t size;
};

static bool read_notes(void *context, struct trace *trace, struct event_sink sink,
                       struct error *error)
{
    (void)error;
    const struct notes *notes = context;
    struct symbols symbols = {0};
    struct descriptors descriptors = {.names = &trace->names,
                                      .sockets = {.names = &trace->names, .table_due = NANOS_MAX}};
    struct command_lines command_lines = {.names = &trace->names};
    static struct shared shared;
    struct note_reader reader = {0};
    struct note_author authors[AUTHORS] = {
        {PID, .pid = PID}, {PID + 1, .pid = PID}, {PID + 2, .pid = PID}, {PID + 3, .pid = PID + 3}};
    struct events raw = {0};
    struct events named = {0};
    trace->counters[COUNTER_CAPABILITIES] = CAPABILITY_LIBRARY_CALLS | CAPABILITY_DESCRIPTORS;
    /* The same bytes also stand for the stacks that were copied. */
    memset(shared.buffers.copies, 0, COPY_MAX_BYTES);
    memcpy(shared.buffers.copies, notes->bytes, MIN(notes->size, COPY_MAX_BYTES));
    note_reader_start(&reader, (struct note_context){trace, &symbols, &descriptors, &command_lines},
                      &shared, false);
    nanos now = SECOND;
    for (size_t at = 0; notes->size - at >= sizeof(struct note);) {
        _Alignas(8) uint8_t copy[NOTE_BYTES(UINT8_MAX)] = {0};
        struct note *note = memcpy(copy, notes->bytes + at, MIN(notes->size - at, sizeof copy));
        struct note_author *author = &authors[(uint64_t)note->time % AUTHORS];
        note->text_bytes = (uint8_t)note->text_bytes;
        note->time = now += (uint32_t)note->time;
        note_reader_read(&reader, author, note, &raw);
        at = MIN(at + NOTE_BYTES(note->text_bytes), notes->size);
    }
    note_reader_end_round(&reader, now, &raw);
    symbols_resolve(&symbols, trace, raw.items, raw.count, &named);
    const bool done = sink.take(sink.receiver, named.items, named.count);
    VEC_FREE(&raw);
    VEC_FREE(&named);
    note_reader_stop(&reader);
    command_lines_free(&command_lines);
    descriptors_free(&descriptors);
    symbols_free(&symbols);
    return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_events(
        &(struct ingest_source){.read = read_notes, .context = &(struct notes){bytes, size}},
        map_hash(bytes, size));
    return 0;
}
