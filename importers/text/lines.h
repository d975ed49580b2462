/* The part of reading text that needs no other line, and so can be done on any CPU. */
#ifndef WW_IMPORTERS_TEXT_LINES_H
#define WW_IMPORTERS_TEXT_LINES_H

#include "importers/text/payload.h"

struct dialect {
    bool is_trace;
    bool is_page;  /* systrace HTML: whatever is no event is the page */
    bool is_graph; /* of the function_graph tracer, whose own lines are no events */
    bool is_coloured;
    bool has_hard_spaces; /* it was copied from a web page or a mail */
    bool has_bare_cpus;   /* perf script -L */
    bool has_deltas;      /* perf script --deltatime */
    struct label file;    /* the one to read, if trace-cmd reported several at once */
    bool traces_switches;
    bool has_sampled_switches; /* as in sampled_switches.h */
    char line_end;
    bool shifted_states;
    bool foreign_tids; /* perf in a pid namespace: the prefix's tids are not the payload's */
    enum call_abi abi;
    size_t head_bytes; /* few in a small file */
};

/* A line that is not blank. */
struct text_line {
    uint32_t number;     /* within the batch, from 0 */
    uint32_t start, end; /* terminated there */
    name_id source;      /* the instance or the file that trace-cmd names in front; or 0 */
    uint32_t moment;     /* of its time and its task; equal for the lines of one record of perf's */
    enum verdict verdict;
    uint16_t cpu;
    bool has_prefix; /* if not, the other flags and the verdict are not set */
    bool from_perf, unitless;
    bool holds_event; /* a scheduler event that was not understood */
    bool runs_on;     /* trace_printk, whose text may have more lines */
};

/* Whole lines, and what was made of them. */
struct line_batch {
    char *text; /* followed by LINE_PADDING */
    size_t length;
    uint32_t line_count;
    VEC(struct text_line) lines;
    struct events events; /* one for each VERDICT_EVENT */
    /* These are kept when the batch is filled again. */
    struct dialect dialect;
    struct names names; /* of the events */
    struct payload_parser payload;
    struct memo *memo;
    uint64_t agreeing_tids, differing_tids, bare_cpus;
    bool lacks_tids;
};

/* With `votes`, it learns the dialect; without, it keeps to it. */
void line_batch_init(struct line_batch *batch, size_t room, const struct dialect *dialect,
                     struct abi_votes *votes);
void line_batch_parse(struct line_batch *batch);
void line_batch_free(struct line_batch *batch);

#endif
