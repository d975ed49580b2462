/* Turns the batches that leave the backlog into the events that tracefs would have given. */
#ifndef WW_RECORD_BPF_CONVERSION_H
#define WW_RECORD_BPF_CONVERSION_H

#include "record/bpf/backlog.h"
#include "record/bpf/known_sockets.h"

struct conversion;

struct conversion *conversion_new(struct trace *trace, struct known_sockets *sockets,
                                  uint32_t cpus);
/* The raw stack of a sleep that has ended, and whose end is still in the backlog. */
void conversion_note_stack(struct conversion *conversion, int32_t tid, nanos slept_at,
                           stack_id stack);
/* Every batch must come here, in order, whatever its detail. */
void conversion_take(struct conversion *conversion, const struct batch *batch, struct events *out);
void conversion_free(struct conversion *conversion);

#endif
