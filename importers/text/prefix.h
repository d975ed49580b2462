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
    const char *rest; /* the event's name, or perf's period before it */
};

bool prefix_parse(const char *line, struct prefix *prefix);

#endif
