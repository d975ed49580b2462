/* The kernel's own locks, from Linux 5.19 on. An address tells which waits are for one lock. */
#include "importers/tracepoints/table.h"

enum lock_field {
    LOCK_ADDRESS,
    LOCK_FLAGS
};

#define FLAG_SPIN 1

static enum verdict decode_contention(struct fields *fields, struct event *event)
{
    static const struct field_symbol FLAGS[] = {{"SPIN", FLAG_SPIN}, {0}};
    /* The kernel prints the address first, with no key. */
    event->kernel_lock = fields->bytes || fields_has(fields, LOCK_ADDRESS)
                             ? fields_hex(fields, LOCK_ADDRESS)
                             : strtoull(fields->at, NULL, 16);
    const bool never_sleeps = fields_symbolic(fields, LOCK_FLAGS, FLAGS) & FLAG_SPIN;
    return event->kernel_lock && !never_sleeps ? VERDICT_EVENT : VERDICT_IGNORED;
}

const struct tracepoint LOCK_TRACEPOINTS[] = {
    {"lock", "contention_begin", EVENT_CONTENTION, RECORDED_ALWAYS, .gives = EVIDENCE_KERNEL_LOCKS,
     .decode = decode_contention, .fields = {{.name = "lock_addr"}, {.name = "flags"}}},
    {"lock", "contention_end", EVENT_CONTENTION_END, RECORDED_ALWAYS, .decode = decode_contention,
     .fields = {{.name = "lock_addr"}}},
    {0},
};
