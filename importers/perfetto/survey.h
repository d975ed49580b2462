/* The first of two passes over a Perfetto trace. It learns all but the events, and where those are.
 *
 * Events come in bundles. The bundles of one writer and one CPU form a stream, which is in order of
 * time. But streams may lie in the file in any way, even one after the other. So the survey cuts
 * each stream into pieces and sorts those, and the second pass holds only a piece for each stream.
 *
 * A large bundle in a plain file is a piece where it lies. Bundles that are small, or that had to
 * be unpacked, are joined and put in a spool. That keeps the list of pieces short. */
#ifndef WW_IMPORTERS_PERFETTO_SURVEY_H
#define WW_IMPORTERS_PERFETTO_SURVEY_H

#include "importers/input.h"
#include "importers/perfetto/process_tree.h"
#include "importers/perfetto/schemas.h"
#include "importers/spool.h"

/* One or more bundles. Joined, they read as one. Times here are by the clock of the events. */
struct piece {
    nanos time;       /* of its first event */
    nanos lost_until; /* its stream lacks what came between its last event and this; or 0 */
    uint64_t offset;
    uint32_t size;
    uint32_t order; /* in the file */
    uint32_t symbol_table;
    uint16_t stream;
    bool is_spooled;
};

struct stream {
    uint16_t cpu;
    nanos known_from; /* its earlier events were overwritten; or 0 */
    /* The rest serve only the survey itself. */
    bool tells_start; /* whether its beginning was overwritten */
    bool follows_loss;
    uint32_t drops_seen;
    nanos first;
    uint32_t last_piece;  /* 1 + its place before sorting; or 0 */
    struct buffer joined; /* the bundles of that piece, until they are spooled */
};

struct survey {
    VEC(struct piece) pieces; /* by time */
    VEC(struct stream) streams;
    struct spool spool;
    struct process_tree tree;
    struct schemas schemas;
    struct names symbol_names;
    struct map symbols; /* by table and id, to a name among those */
    bool knows_abi;
    enum call_abi abi;
    nanos clock_offset; /* added to an event's time, it gives that since boot, as Perfetto shows */
    /* If the file is cut: a stream may lack events from this time on, unless it has later ones. */
    nanos cut_from;
};

/* Also sets the trace's counters. A file that is cut or damaged is surveyed up to there. Free the
 * survey whether or not this succeeds. */
bool survey_take(struct survey *survey, struct input *input, struct trace *trace,
                 struct error *error);
/* Copies a piece's `size` bytes. */
bool survey_load(const struct survey *survey, const struct input *input, const struct piece *piece,
                 void *bytes, struct error *error);
void survey_free(struct survey *survey);

#endif
