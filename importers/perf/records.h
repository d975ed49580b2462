/* perf_event_open's records, whether from a live ring or a file. */
#ifndef WW_IMPORTERS_PERF_RECORDS_H
#define WW_IMPORTERS_PERF_RECORDS_H

#include <linux/perf_event.h>

#include "importers/perf/deferred.h"
#include "importers/tracepoints.h"
#include "symbols/symbols.h"

/* Headers before Linux 5.12 lack it. */
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif

/* The registers that unwinding needs, and the one in which Go keeps its goroutine, by perf's
 * numbers. */
#ifdef __aarch64__
#define OWN_MACHINE "aarch64"
enum {
    REGISTER_GOROUTINE = 28,
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32
};
#else
#define OWN_MACHINE "x86_64"
enum {
    REGISTER_FP = 6,
    REGISTER_LINK = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 8,
    REGISTER_GOROUTINE = 22 /* r14 */
};
#endif
#define UNWIND_REGISTERS                                                                           \
    (UINT64_C(1) << REGISTER_FP | UINT64_C(1) << REGISTER_LINK | UINT64_C(1) << REGISTER_SP |      \
     UINT64_C(1) << REGISTER_PC)

struct perf_decoder {
    struct trace *trace;
    struct symbols *symbols;
    struct tracepoints *tracepoints; /* NULL if there are none */
    bool live;                       /* the pids are of processes on this machine now */
    bool only_descendants;           /* of those that were read into `symbols` */
    bool tracks_tasks;               /* no tracepoints say when tasks start, end and switch */
    bool has_switch_ins;             /* in its switch records, which its tracepoints may lack */
    /* For a file: the build id that it lists for a path, or NULL. */
    const uint8_t *(*build_id_of)(void *context, const char *path);
    void *context;
    const struct deferred_chains *deferred; /* or NULL */
    /* If the file is of another architecture, whose stacks cannot be unwound here: 1 + the number
     * of its program counter among the registers. */
    uint8_t foreign_pc;
    time_t traced_at; /* or 0 */
};

/* `record` is whole and aligned. Its time; 0 if it has none. */
nanos perf_record_time(const struct perf_event_attr *attr, const struct perf_event_header *record);
/* The time, task and CPU of a record that is no sample. */
struct event perf_record_trailer(const struct perf_event_attr *attr,
                                 const struct perf_event_header *record);
/* Learns of a fork, or else of an exec or a mapping. Do so before decoding what follows in time. */
void perf_note_fork(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                    const struct perf_event_header *record);
void perf_note_mapping(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                       const struct perf_event_header *record);
/* Adds the record's events, with raw stacks. */
void perf_decode(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                 const struct perf_event_header *record, struct events *out);

static inline struct reader perf_record_body(const struct perf_event_header *record)
{
    return (struct reader){(const uint8_t *)(record + 1), (const uint8_t *)record + record->size,
                           false};
}

#endif
