#include "importers/tracepoints/table.h"

/* The commonest come first, because text is looked up by name. */
static const struct tracepoint *const SUBJECTS[] = {
    SCHEDULER_TRACEPOINTS, INTERRUPT_TRACEPOINTS, LOCK_TRACEPOINTS,
    FAULT_TRACEPOINTS,     SOCKET_TRACEPOINTS,    POWER_TRACEPOINTS,
    DROP_TRACEPOINTS,      ROUTE_TRACEPOINTS,     SIGNAL_TRACEPOINTS,
};

const struct tracepoint *tracepoint_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(SUBJECTS); i++)
        for (const struct tracepoint *row = SUBJECTS[i]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

const struct tracepoint *tracepoint_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(SUBJECTS); i++)
        for (const struct tracepoint *row = SUBJECTS[i]; row->name; row++)
            if (*row->name == *name && strncmp(row->name, name, length) == 0 && !row->name[length])
                return row;
    return NULL;
}
