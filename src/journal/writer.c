#include "journal/writer.h"

#include <errno.h>
#include <unistd.h>

#include "base/disk.h"
#include "journal/format.h"

#define FRAME_PERIOD (SECOND / 4)
/* This many bytes of events are still in the processor's cache when they are packed. */
#define FRAME_BYTES (128 << 10)

void journal_writer_open(struct journal_writer *writer, int fd, struct recorded_facts facts,
                         int level)
{
    *writer = (struct journal_writer){.fd = fd,
                                      .facts = facts,
                                      .room_left_free = disk_bytes_to_leave(disk_free_bytes(fd)),
                                      .packer = part_packer_new(level)};
}

void journal_add(struct journal_writer *writer, const struct events *events)
{
    events_encode(events->items, events->count, &writer->waiting_events);
}

bool journal_frame_is_due(const struct journal_writer *writer)
{
    return writer->waiting_events.count >= FRAME_BYTES ||
           nanos_now() - writer->written_at >= FRAME_PERIOD;
}

/* Packs `new_facts` and `waiting_events`, and empties them. */
static void make_frame(struct journal_writer *writer)
{
    struct buffer *frame = &writer->frame;
    struct journal_frame_sizes sizes = {0};
    frame->count = 0;
    if (writer->size == 0) {
        struct journal_header header = {.version = htole32(JOURNAL_VERSION)};
        memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
        buffer_add(frame, &header, sizeof header);
    }
    const size_t sizes_at = frame->count;
    buffer_add(frame, &sizes, sizeof sizes);
    sizes.facts = htole32((uint32_t)part_pack(writer->packer, &writer->new_facts, frame));
    sizes.events = htole32((uint32_t)part_pack(writer->packer, &writer->waiting_events, frame));
    memcpy(frame->items + sizes_at, &sizes, sizeof sizes);
    writer->new_facts.count = writer->waiting_events.count = 0;
}

static bool append_frame(struct journal_writer *writer)
{
    const struct buffer *frame = &writer->frame;
    /* A write that is cut short sets no errno, and a full disk is what cuts one short. */
    errno = ENOSPC;
    if (pwrite(writer->fd, frame->items, frame->count, writer->size) == (ssize_t)frame->count) {
        writer->size += (off_t)frame->count;
        return true;
    }
    const int failure = errno;
    (void)!ftruncate(writer->fd, writer->size);
    errno = failure;
    return false;
}

bool journal_write_frame(struct journal_writer *writer, enum cut_short cut)
{
    writer->facts.trace->counters[COUNTER_CUT_SHORT] = cut;
    writer->written_at = nanos_now();
    facts_encode(writer->facts, &writer->written, &writer->new_facts);
    make_frame(writer);
    if (disk_free_bytes(writer->fd) >= writer->room_left_free + writer->frame.count)
        return append_frame(writer);
    errno = ENOSPC;
    return false;
}

void journal_write_cut(struct journal_writer *writer, enum cut_short cut)
{
    writer->facts.trace->counters[COUNTER_CUT_SHORT] = cut;
    if (writer->size == 0)
        return;
    /* Other new facts could refer to those of the frame that was not written. */
    writer->waiting_events.count = 0;
    facts_encode_counters(writer->facts, &writer->written, &writer->new_facts);
    make_frame(writer);
    append_frame(writer);
}

void journal_writer_close(struct journal_writer *writer)
{
    ZSTD_freeCCtx(writer->packer);
    writer->packer = NULL;
    facts_written_free(&writer->written);
    VEC_FREE(&writer->waiting_events);
    VEC_FREE(&writer->new_facts);
    VEC_FREE(&writer->frame);
}
