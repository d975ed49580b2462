/* The lines between events: headers, notices of lost events, and what a terminal adds. */
#ifndef WW_IMPORTERS_TEXT_REMARK_H
#define WW_IMPORTERS_TEXT_REMARK_H

#include "model/event.h"

struct remark {
    bool opens_trace;   /* what stands above it is no part of the trace */
    bool opens_file;    /* trace-cmd report has one for each file */
    bool opens_threads; /* a systrace page's table of threads, whose rows follow */
    bool lost;          /* `cpu` lost `lost_count` events here, or an unknown number if 0 */
    uint16_t cpu;
    uint64_t lost_count;
    bool overwritten;    /* those events were the oldest, of any CPU */
    bool thins_switches; /* perf's header says that sched_switch had a frequency */
    uint32_t cpus;
};

/* False if the line is none of these. */
bool remark_parse(const char *line, struct remark *remark);

/* For a row of that table: "USER PID TID CMD". */
bool remark_parse_thread(const char *line, int32_t *pid, int32_t *tid);

#endif
