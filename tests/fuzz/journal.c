/* The reader of journals. Checksums would stop nearly every change that a fuzzer makes, so an input
 * is the two parts of a frame, unpacked and with SEPARATOR between them, and is packed here. One
 * that lacks the separator is taken for a whole file. */
#include "fuzz.h"
#include "ingest/replay.h"
#include "journal/format.h"

#define SEPARATOR "--events--"

static uint32_t pack(const uint8_t *start, const uint8_t *end, struct buffer *out)
{
    ZSTD_CCtx *packer = part_packer_new(PART_LEVEL_QUICK);
    const struct buffer part = {(char *)start, (size_t)(end - start), 0};
    const size_t size = part_pack(packer, &part, out);
    ZSTD_freeCCtx(packer);
    return htole32((uint32_t)size);
}

static void make_journal(const uint8_t *bytes, size_t size, struct buffer *journal)
{
    const uint8_t *separator = memmem(bytes, size, SEPARATOR, strlen(SEPARATOR));
    if (!separator) {
        buffer_add(journal, bytes, size);
        return;
    }
    struct journal_header header = {.version = htole32(JOURNAL_VERSION)};
    struct journal_frame_sizes sizes = {0};
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    buffer_add(journal, &header, sizeof header);
    buffer_add(journal, &sizes, sizeof sizes);
    sizes.facts = pack(bytes, separator, journal);
    sizes.events = pack(separator + strlen(SEPARATOR), bytes + size, journal);
    memcpy(journal->items + sizeof header, &sizes, sizeof sizes);
}

static bool read_journal(void *input, struct trace *trace, struct event_sink sink,
                         struct error *error)
{
    return replay_input(input, trace, sink, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer journal = {0};
    struct input input;
    make_journal(bytes, size, &journal);
    if (input_open(&input, fuzz_file((const uint8_t *)journal.items, journal.count),
                   &(struct error){0}))
        fuzz_use_events(&(struct ingest_source){.read = read_journal, .context = &input},
                        map_hash(bytes, size));
    input_close(&input);
    VEC_FREE(&journal);
    return 0;
}
