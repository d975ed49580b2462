#include "journal/reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "journal/format.h"

enum frame_part {
    PART_FACTS,
    PART_EVENTS,
};

/* Goes through the frames, and reads one part of each. */
struct frame_reader {
    int fd;
    off_t at, end; /* of the next frame, and of the last */
    int failure;   /* the errno of a read that failed */
    struct buffer packed;
    struct part_unpacker unpacker;
};

bool journal_recognise(const struct buffer *head)
{
    return head->count >= JOURNAL_MAGIC_BYTES &&
           memcmp(head->items, JOURNAL_MAGIC, JOURNAL_MAGIC_BYTES) == 0;
}

static bool read_at(struct frame_reader *reader, void *bytes, size_t size, off_t at)
{
    const ssize_t got = TEMP_FAILURE_RETRY(pread(reader->fd, bytes, size, at));
    if (got < 0)
        reader->failure = errno;
    return got == (ssize_t)size;
}

/* The cursor has failed if the next frame is not all there, or if that part of it is damaged. */
static struct part_cursor read_part(struct frame_reader *reader, enum frame_part part)
{
    const struct part_cursor damaged = {.failed = true};
    struct journal_frame_sizes sizes;
    if (!read_at(reader, &sizes, sizeof sizes, reader->at))
        return damaged;
    const off_t facts_at = reader->at + (off_t)sizeof sizes;
    const off_t events_at = facts_at + le32toh(sizes.facts);
    const off_t frame_end = events_at + le32toh(sizes.events);
    const size_t size = le32toh(part == PART_FACTS ? sizes.facts : sizes.events);
    if (frame_end > reader->end || size > JOURNAL_PART_BYTES_MAX)
        return damaged;
    VEC_RESERVE(&reader->packed, size + 1);
    reader->packed.count = size;
    reader->at = frame_end;
    if (!read_at(reader, reader->packed.items, size, part == PART_FACTS ? facts_at : events_at))
        return damaged;
    return part_unpack(&reader->unpacker, &reader->packed);
}

/* A disk that fails is an error. It must not pass for the end of the journal. */
static bool finish_reading(struct frame_reader *reader, struct error *error)
{
    VEC_FREE(&reader->packed);
    part_unpacker_free(&reader->unpacker);
    if (reader->failure)
        return FAIL(error, "cannot read the journal: %s", strerror(reader->failure));
    return progress_check(error);
}

static bool check_header(struct frame_reader *reader, struct error *error)
{
    struct journal_header header = {0};
    const bool is_whole = read_at(reader, &header, sizeof header, 0);
    if (reader->failure)
        return finish_reading(reader, error);
    if (!is_whole || memcmp(header.magic, JOURNAL_MAGIC, sizeof header.magic) != 0)
        return FAIL(error, "it does not begin as a journal does");
    if (le32toh(header.version) > JOURNAL_VERSION)
        return FAIL(error,
                    "the journal is in format %u, newer than this whywait's %d; upgrade whywait",
                    le32toh(header.version), JOURNAL_VERSION);
    return true;
}

bool journal_read_facts(struct journal *journal, struct error *error)
{
    struct stat status;
    if (fstat(journal->fd, &status) != 0)
        return FAIL(error, "cannot read the journal: %s", strerror(errno));
    struct frame_reader reader = {journal->fd, sizeof(struct journal_header),
                                  .end = status.st_size};
    if (!check_header(&reader, error))
        return false;
    journal->end = reader.at;
    while (reader.at < reader.end && progress_repeat()) {
        struct part_cursor cursor = read_part(&reader, PART_FACTS);
        facts_decode(&cursor, journal->facts);
        if (cursor.failed) {
            journal->facts.trace->counters[COUNTER_CUT_SHORT] = CUT_UNFINISHED;
            break;
        }
        journal->end = reader.at;
    }
    if (!finish_reading(&reader, error))
        return false;
    return journal->end > (off_t)sizeof(struct journal_header) ||
           FAIL(error, "the journal is cut short or damaged before its first events");
}

bool journal_read_events(const struct journal *journal, struct trace *trace, struct event_sink sink,
                         struct error *error)
{
    struct frame_reader reader = {journal->fd, sizeof(struct journal_header), .end = journal->end};
    const struct id_limits limits = facts_id_limits(journal->facts);
    struct events events = {0};
    bool taken = true;
    while (taken && reader.at < reader.end &&
           progress_step("Saving", (uint64_t)reader.at, (uint64_t)reader.end)) {
        struct part_cursor cursor = read_part(&reader, PART_EVENTS);
        while (taken && part_has_more(&cursor)) {
            events.count = 0;
            trace->counters[COUNTER_UNREADABLE_EVENTS] +=
                (int64_t)events_decode(&cursor, limits, &events);
            taken = sink.take(sink.receiver, events.items, events.count);
        }
        if (cursor.failed) {
            trace->counters[COUNTER_CUT_SHORT] = CUT_UNFINISHED;
            break;
        }
    }
    VEC_FREE(&events);
    struct error own;
    return finish_reading(&reader, taken ? error : &own) && taken;
}
