/* Reads a journal, which is untrusted. No id or enum that comes out of here needs checking again.
 */
#ifndef WW_JOURNAL_READER_H
#define WW_JOURNAL_READER_H

#include <sys/types.h>

#include "journal/facts.h"

struct journal {
    int fd;
    off_t end; /* of the frames that the facts are for */
    struct recorded_facts facts;
};

/* Whether a file that begins with these bytes claims to be one. */
bool journal_recognise(const struct buffer *head);
/* Fills the facts, which are empty, from the valid frames of `fd`, and sets `end`. The recorder
 * that wrote a journal has no need of this. Its own facts are the same, and their files are still
 * open.
 */
bool journal_read_facts(struct journal *journal, struct error *error);
/* Sends the events as they were written, with their stacks raw, and counts the damage in `trace`.
 * If the sink stops it, returns false and leaves `error` alone. */
bool journal_read_events(const struct journal *journal, struct trace *trace, struct event_sink sink,
                         struct error *error);

#endif
