/* The columns before an event's payload, in the layouts of tracefs, trace-cmd and perf script. */
#ifndef WW_IMPORTERS_TEXT_PREFIX_H
#define WW_IMPORTERS_TEXT_PREFIX_H

#include "model/event.h"

struct prefix {
    const char *name; /* not terminated */
    size_t name_length;
    int32_t tid, pid;
    uint16_t cpu;
    enum context context;
    nanos time;
    bool unitless; /* the clock is a counter */
    bool from_perf;
    bool has_blank_flags; /* four dots */
    bool lacks_tid;       /* perf was told to leave that column out */
    size_t colon;         /* its place in the line, after the time */
    const char *rest;     /* the event's name, or perf's period before it */
};

bool prefix_parse(const char *line, struct prefix *prefix);
/* For a line of the function_graph tracer that holds an event. `rest` runs on to the comment's end.
 */
bool prefix_parse_graph(const char *line, struct prefix *prefix);
/* perf script -L prints the CPU as a bare number, which prefix_parse has taken for the tid. */
bool prefix_take_bare_cpu(struct prefix *prefix);

/* The whole seconds of the last time that was read, which most lines repeat. Begin with zeros. */
struct known_second {
    uint64_t text; /* the bytes up to the point */
    size_t digits; /* 0 unless they, and the blank before them, lie in `text` */
    nanos time;
};

/* Reads the usual kinds of time, if one ends at that place. Returns where it starts, or 0. */
size_t prefix_time_at(const char *line, size_t colon, struct known_second *second, nanos *time);

#endif
