/* A source of events, such as tracefs or the preload library. Each is a row of the recorder's
 * table, and knows the others only by the capabilities that they give.
 *
 * The recorder calls a row's functions in the order in which they stand here, and at each step goes
 * through the table from the top. Only `open` and `close` must be there. */
#ifndef WW_RECORD_SOURCE_H
#define WW_RECORD_SOURCE_H

#include "record/proc/command_lines.h"
#include "record/proc/descriptors.h"
#include "record/request.h"
#include "record/target.h"
#include "symbols/symbols.h"

/* What the sources of one recording share. All of it outlives them. */
struct source_context {
    const struct record_request *request;
    const struct target *target;
    struct trace *trace; /* names, counters, and the capabilities of the sources opened so far */
    struct symbols *symbols;
    struct descriptors *descriptors;
    struct command_lines *command_lines;
    struct request_names **request_names; /* their source puts them here as it opens */
};

struct source_opening {
    uint32_t gives;       /* the row's at first; a source takes out what it turns out to lack */
    struct error problem; /* why it did not open, or what it must do without */
    bool is_unexpected;   /* that problem deserves a warning */
    struct error choice;  /* why it was chosen over the sources below it, or they over it */
};

/* The events from `since` to `until`, in no order. The first round has no length. */
struct round {
    nanos since, until;
    struct events *events;
    uint64_t futex_notes; /* waits and releases that were seen without their futex calls */
    /* The recorder sets this where only stalls are wanted and none is suspected. What is looked up
     * in /proc can then wait for a round that is not quiet, of which there is one every second. */
    bool is_quiet;
    bool is_handoff_storm; /* switches are so frequent that any cost for each is too much */
    bool is_saving;        /* the source of switches has left hooks off, to keep to its budget */
    /* A source that has a budget sets these in `read`, for those below it and for the recorder. */
    enum detail_level detail; /* that is being kept live; at DETAIL_NONE the others save cost too */
    nanos held_from;  /* it may yet give events of this time and later; 0 if it holds none */
    bool has_stall;   /* a request has waited for `stall`, as a source that counts them found */
    bool has_resumed; /* detail has begun again, and nothing has said what threads wait in */
    bool lacks_calls; /* nothing says in which call a thread sleeps */
};

struct source {
    const char *name; /* of one that can give the switches */
    uint32_t gives;   /* a set of enum capability */
    /* It opens before the command's process is made.  */
    bool opens_early;

    /* Returns the state that the others take, or NULL if it will give nothing. */
    void *(*open)(const struct source_context *context, struct source_opening *opening);
    /* For a source that opens early. It runs in the command's process, before its exec, and says
     * why if the command must go without it. */
    void (*enter_command)(void *state, char **argv, struct error *warning);
    /* Appends descriptors that are readable while a buffer is filling up. */
    void (*list_buffers)(void *state, struct ids *descriptors);
    /* All sources are open, and the recording begins. */
    void (*start)(void *state, struct round *first);

    /* For work between rounds: when `sample` is next wanted, or NANOS_MAX. */
    nanos (*sample_due)(void *state);
    void (*sample)(void *state, struct events *out);
    /* These running processes, and what they go on to create, are now to be recorded too. */
    void (*add_processes)(void *state, const struct ids *pids, struct events *out);
    /* Adds its events to those of the sources above it. */
    void (*read)(void *state, struct round *round);
    /* The round is whole, and the source may change what it asks of the kernel. */
    void (*adjust)(void *state, struct round *round);
    /* For a recording that begins afresh at `since`. This may come at any time until `close`. */
    void (*restate)(void *state, nanos since, struct events *out);

    /* The recording is about to end, and what remains of the program can still be looked at. */
    void (*finish)(void *state, struct events *out);
    /* It has ended. One last round follows. */
    void (*stop)(void *state);
    /* Lets go of the kernel and the program. This comes even if the recording never began. */
    void (*detach)(void *state);
    /* The command, if there is one, has ended. */
    void (*close)(void *state);
};

extern const struct source BPF_SOURCE;
extern const struct source TRACEFS_SOURCE;
extern const struct source NAMES_SOURCE;
extern const struct source PERF_SOURCE;
extern const struct source PRELOAD_SOURCE;
extern const struct source JVM_SOURCE;
extern const struct source PROC_SOURCE;
extern const struct source PYTHON_SOURCE;
extern const struct source GO_SOURCE;
extern const struct source DIAG_SOURCE;

#endif
