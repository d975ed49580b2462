/* Stacks in two steps. Addresses become a *raw* stack at once, which is cheap and needs the process
 * as it is. Names, files and lines are looked up later, which is slow and needs only the files. */
#ifndef WW_SYMBOLS_SYMBOLS_H
#define WW_SYMBOLS_SYMBOLS_H

#include "model/event.h"
#include "symbols/kallsyms.h"
#include "symbols/unwind.h"

/* Once there are this many raw frames, stacks lose the inner ones that are new. */
#define RAW_FRAMES_MAX (1 << 20)

/* Modules that are no files. In this one, an address is the kernel's. */
#define MODULE_KERNEL UINT16_MAX
/* In this module, an address is the name of one of the kernel's functions. */
#define MODULE_KERNEL_NAMES (MODULE_KERNEL - 1)
/* In this one, an address is the id of a stack whose frames have their names already. */
#define MODULE_KNOWN (MODULE_KERNEL - 2)
/* In this one, an address is a generator and a line of its perf map. */
#define MODULE_PERF_MAPS (MODULE_KERNEL - 3)

struct raw_frame {
    stack_id caller;
    stack_id named; /* 0 until it is asked for */
    struct location location;
    bool returning;
};

/* A zeroed one is empty. */
struct symbols {
    struct spaces spaces;
    struct unwinder unwinder;
    struct kallsyms kallsyms;
    bool is_live;               /* times are those of our own clock */
    bool own_kernel;            /* kernel addresses are those of the running one */
    struct label hidden_module; /* the name of a file whose frames are left out; or "" */
    VEC(struct raw_frame) raw;
    struct map raw_by_place;
    struct map frames_by_location;
    struct map looked_up; /* addresses, by pid */
    size_t raw_loaded;    /* the raw frames that symbols_load_ahead has dealt with */
    size_t bytes_loaded;  /* and the sizes of their files */
};

/* `addresses` come innermost first. `returning` says that the first is a return address too. */
stack_id symbols_raw_stack(struct symbols *symbols, struct space space, const uint64_t *addresses,
                           size_t count, bool returning);
stack_id symbols_unwind(struct symbols *symbols, struct space space, const struct stack_copy *copy);
/* Adds the kernel's frames inside `outer`. */
stack_id symbols_raw_kernel(struct symbols *symbols, stack_id outer, const uint64_t *addresses,
                            size_t count);
/* Adds one that is known by its name, which must be a name of the trace that it is resolved for. */
stack_id symbols_raw_kernel_function(struct symbols *symbols, stack_id outer, name_id function);
/* Adds frames that need no looking up: `frames` is a stack of that same trace. */
stack_id symbols_raw_known(struct symbols *symbols, stack_id outer, stack_id frames);

/* The same place, in terms that will outlast the process that generated its code. A perf map may be
 * gone by then, so a frame in one is named now, in `trace`. */
struct location symbols_lasting_location(struct symbols *symbols, struct trace *trace,
                                         struct location location);

/* Appends the events to `out` with their raw stacks named, and declares each lock that is a global.
 * Always for the same trace, until symbols_forget_trace. */
void symbols_resolve(struct symbols *symbols, struct trace *trace, const struct event *events,
                     size_t count, struct events *out);
/* For a process whose forked copies name the stacks. Loads one more of the tables that they would
 * each need, leaving out those that could take more than a moment. */
void symbols_load_ahead(struct symbols *symbols);
void symbols_forget_trace(struct symbols *symbols);
void symbols_free(struct symbols *symbols);

#endif
