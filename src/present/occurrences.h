/* The moments at which something with a given name happens: a thread runs or waits in such a
 * function, waits for such an object or peer, is in such a span or request, or has such a title. */
#ifndef WW_PRESENT_OCCURRENCES_H
#define WW_PRESENT_OCCURRENCES_H

#include "explain/analysis.h"

enum occurrence_kind {
    OCCURRENCE_RUNNING, /* samples that follow each other closely count as one */
    OCCURRENCE_WAIT,
    OCCURRENCE_SPAN,
    OCCURRENCE_REQUEST,
    OCCURRENCE_TITLE,
};

/* They are ordered by their start, and then by their thread. */
struct occurrence {
    nanos start, end;
    thread_id thread;
    stack_id frame; /* that has the name; 0 if something else has it */
    enum occurrence_kind kind;
    uint32_t samples;
};

struct occurrences;

/* Of those that pass the filter, and whose name holds the text, in either case. It reads the trace
 * only as far as it is asked to, and is stale once the filter changes. */
struct occurrences *occurrences_open(const struct analysis *analysis, const char *text);
/* Moves `at` to the next one, or to the one before. False if there is none, or if cancelled. */
bool occurrences_step(struct occurrences *occurrences, bool forward, struct occurrence *at);
/* "3 of 17 (1.2 s in all): saver waits 200 ms in write_file", for the one that was last
 * stepped to. */
struct label occurrences_describe(const struct occurrences *occurrences);
/* Those that have been read last, in order. In a small trace they are all. */
const struct occurrence *occurrences_at_hand(const struct occurrences *occurrences, size_t *count);
/* Takes NULL too. */
void occurrences_close(struct occurrences *occurrences);

#endif
