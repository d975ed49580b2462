/* The BPF programs in the kernel: loading them, putting them on their hooks, and their maps. */
#ifndef WW_RECORD_BPF_PROGRAMS_H
#define WW_RECORD_BPF_PROGRAMS_H

#include "base/error.h"
#include "base/mem.h"
#include "record/bpf/hooks.h"
#include "record/bpf/kernel/shared.h"

#include <stdint.h>

struct programs_plan {
    uint32_t ring_bits; /* a ring has 2 to this power of records */
    bool is_whole_machine;
};

/* The kernel's own memory. It lasts until programs_close. */
struct program_maps {
    const struct record *records;
    const struct cpu_state *cpus;
    struct tables *tables;
    uint32_t cpu_count, ring_bits;
};

struct programs;

/* Call it before any other use of libbpf. */
void programs_quieten_library(void);
/* None is on its hook yet, and no process is listed. NULL on failure. */
struct programs *programs_load(struct programs_plan plan, struct error *error);
const struct program_maps *programs_maps(const struct programs *programs);
/* The set of enum hook that this kernel has. */
uint32_t programs_available(const struct programs *programs);
/* Leaves just those attached, as far as the kernel has them. Returns the set that is attached. */
uint32_t programs_attach(struct programs *programs, uint32_t hooks);
/* A listed process is recorded; or, if the whole machine is, left out. So are its later children.
 */
void programs_list(struct programs *programs, int32_t pid, bool is_listed);
/* Has a RECORD_LOOK written for each, or a RECORD_CLOSING if it is gone. */
void programs_look(struct programs *programs, const struct socket_to_look_at *sockets,
                   size_t count);

typedef void stack_taker(void *receiver, const struct sleeper_stack *stack);
void programs_take_stacks(struct programs *programs, stack_taker *take, void *receiver);
/* How often the kernel has passed over a program, because it was running on that CPU already. */
uint64_t programs_misses(const struct programs *programs);
void programs_close(struct programs *programs);

#endif
