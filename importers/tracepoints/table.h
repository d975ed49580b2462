/* The kernel's tracepoints that whywait reads. The recorder, the reader of binary records and the
 * reader of text all work from these rows. System calls have their own table, in model/calls.c. */
#ifndef WW_IMPORTERS_TRACEPOINTS_TABLE_H
#define WW_IMPORTERS_TRACEPOINTS_TABLE_H

#include "importers/tracepoints/fields.h"

/* When the recorder enables a tracepoint. One that the kernel lacks is passed over. */
enum __attribute__((packed)) recorded {
    RECORDED_NEVER, /* it is only read from other tools' traces */
    RECORDED_ALWAYS,
    RECORDED_WHOLE_MACHINE, /* only where no pid filter hides most of it */
    RECORDED_UNFILTERED,    /* always, and for every task on the machine */
    RECORDED_WIDELY,        /* the same where that is possible, and else for the program alone */
};

/* Fills in the event's payload. Its kind is already the row's, and may be changed. */
typedef enum verdict tracepoint_decoder(struct fields *fields, struct event *event);

struct tracepoint {
    const char *system, *name;
    enum event_kind kind;
    enum recorded recorded;
    bool required;       /* tracefs is of no use without it */
    bool only_unix;      /* it fires for every socket, but only Unix sockets need it */
    bool not_for_tcp;    /* likewise, but UDP and MPTCP need it too */
    bool in_bpf;         /* the BPF source gives its events, where that is in use */
    bool stands_in;      /* for system calls, so it is enabled only once those are not traced */
    enum evidence gives; /* what a recording is said to lack, if the kernel lacks this */
    const char
        *filter; /* which records the recorder wants, in the kernel's language; NULL for all */
    const char *without_acks; /* the filter for when segments with no data are too frequent */
    tracepoint_decoder *decode;
    /* The decoder asks for these by their index. */
    struct field_name fields[FIELDS_MAX];
    /* If set, it reads text in place of `decode`. That is for lines that are very frequent, or
     * that hold a thread's name, which may imitate the keys around it. */
    tracepoint_decoder *scan;
};

/* Each file of this folder has the rows of one subject, and ends them with a blank row. */
extern const struct tracepoint SCHEDULER_TRACEPOINTS[];
extern const struct tracepoint INTERRUPT_TRACEPOINTS[];
extern const struct tracepoint SIGNAL_TRACEPOINTS[];
extern const struct tracepoint POWER_TRACEPOINTS[];
extern const struct tracepoint LOCK_TRACEPOINTS[];
extern const struct tracepoint FAULT_TRACEPOINTS[];
extern const struct tracepoint SOCKET_TRACEPOINTS[];
extern const struct tracepoint DROP_TRACEPOINTS[];
extern const struct tracepoint ROUTE_TRACEPOINTS[];

/* All rows in order; NULL after the last. */
const struct tracepoint *tracepoint_at(size_t index);
/* NULL if there is none of that name. */
const struct tracepoint *tracepoint_named(const char *name, size_t length);

#endif
