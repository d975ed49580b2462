/* Events as the bytes of a frame's second part.
 *
 *     events  = batch*
 *     batch   = kinds, columns for all its events, columns for each kind that it has
 *     kinds   = the number of events, and a byte for each: its kind's place in JOURNAL_KINDS
 *     columns = their number, and that many of: 0 | 1 step* | 2 value
 *
 * A column is one field of event_fields.c. It is 0 if the field is 0 in all the events, and 2 if it
 * has any other one value. Otherwise it has a step for each: the difference from the event before.
 * Steps and values are folded by varint_fold. The kinds come in the order of their places. Like
 * values then lie side by side, which zstd packs well. */
#ifndef WW_JOURNAL_EVENT_CODEC_H
#define WW_JOURNAL_EVENT_CODEC_H

#include "journal/part.h"
#include "model/event.h"

/* The highest ids that events may have. */
struct id_limits {
    name_id names;
    stack_id stacks;
};

/* Appends them to the part. */
void events_encode(const struct event *events, size_t count, struct buffer *part);
/* Appends the next batch to `out`, unless the cursor fails. It leaves out each event that is of an
 * unknown kind or has an impossible value, and returns their number. */
size_t events_decode(struct part_cursor *cursor, struct id_limits limits, struct events *out);

#endif
