/* Writes a journal. Events wait in memory until there are enough of them for a frame, or until they
 * have waited for a quarter of a second. A writer that is killed loses only those. */
#ifndef WW_JOURNAL_WRITER_H
#define WW_JOURNAL_WRITER_H

#include <sys/types.h>

#include "journal/facts.h"

struct journal_writer {
    int fd;
    struct recorded_facts facts;
    uint64_t room_left_free; /* on the disk, for others */
    off_t size;              /* of the header and the whole frames */
    nanos written_at;
    ZSTD_CCtx *packer;
    struct facts_written written;
    struct buffer waiting_events, new_facts, frame;
};

/* `fd` is an empty file, which stays the caller's. `level` is zstd's. */
void journal_writer_open(struct journal_writer *writer, int fd, struct recorded_facts facts,
                         int level);
/* Takes whole rounds, since a round is in no order and half of one would mislead. */
void journal_add(struct journal_writer *writer, const struct events *events);
bool journal_frame_is_due(const struct journal_writer *writer);
/* Writes the events that wait, with the facts that are new. `cut` is what the journal is to say of
 * its end, if this frame proves to be its last. False, with errno set, if the disk fails or is
 * nearly full. The frames before are then still valid, and only journal_write_cut may follow. */
bool journal_write_frame(struct journal_writer *writer, enum cut_short cut);
/* After such a failure, says why the journal ends, in a frame of a few bytes if they can be
 * written. The facts say so in any case. */
void journal_write_cut(struct journal_writer *writer, enum cut_short cut);
void journal_writer_close(struct journal_writer *writer);

#endif
