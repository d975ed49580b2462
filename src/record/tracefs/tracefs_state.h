/* What tracefs_source.c, which opens and reads the instances, shares with adjusting.c. */
#ifndef WW_RECORD_TRACEFS_TRACEFS_STATE_H
#define WW_RECORD_TRACEFS_TRACEFS_STATE_H

#include <string.h>

#include "importers/tracepoints/table.h"
#include "record/source.h"
#include "record/tracefs/arrival_filter.h"
#include "record/tracefs/budget.h"
#include "record/tracefs/instance.h"
#include "record/tracefs/socket_counts.h"
#include "record/tracefs/thinning.h"

struct tracefs {
    struct source_context context;
    bool is_whole_machine;
    bool is_beside_bpf; /* so it records only what that leaves out */
    bool is_saving;     /* beside BPF, the frequent ones of those are off */
    int mount;
    int cleanup; /* from cleanup_arrange */
    struct instance *main;
    struct instance *unfiltered; /* NULL if it could not be made */
    struct tep_handle *formats;
    struct tracepoints *tracepoints;
    struct arrival_filter arrivals;
    struct thinning thinning;
    bool has_budget;
    struct budget budget;
    struct tracing tracing; /* as the kernel has been told */
    bool has_stand_ins;     /* they stay once enabled, since sockets are then known by handles */
    nanos calls_changed;    /* when system calls were last switched on or off */
    struct socket_counts counts;
    nanos left_out_since, left_out_until; /* the latest time without detail */
    bool has_stopped;
    bool has_resumed; /* detail has begun again since the last round */
};

static inline struct event_name name_of(const struct tracepoint *row)
{
    return (struct event_name){row->system, row->name};
}

/* Then every CPU's track is whole, as it is anyway when the main instance has no filter. */
static inline bool has_unfiltered_switches(const struct tracefs *tracefs)
{
    return tracefs->unfiltered && !tracefs->is_whole_machine;
}

/* NULL if the tracepoint is not to be recorded. */
static inline struct instance *instance_for(const struct tracefs *tracefs,
                                            const struct tracepoint *row)
{
    if (tracefs->is_beside_bpf && row->in_bpf)
        return NULL;
    switch (row->recorded) {
    case RECORDED_NEVER:
        return NULL;
    case RECORDED_UNFILTERED:
        return tracefs->unfiltered;
    case RECORDED_WIDELY:
        return has_unfiltered_switches(tracefs) ? tracefs->unfiltered : tracefs->main;
    case RECORDED_WHOLE_MACHINE:
        return tracefs->is_whole_machine ? tracefs->main : NULL;
    default:
        return tracefs->main;
    }
}

/* These are frequent, and do not wait in practice. */
static inline bool is_quick(const struct call *call)
{
    return strstr(" lseek fstat getrandom sched_yield ", label(" %s ", call->name).text) != NULL;
}

static inline bool traces_calls(struct tracing tracing)
{
    return tracing.has_calls && tracing.detail != DETAIL_NONE;
}

#endif
