/* The kernel's binary tracepoint records, as tracefs, trace.dat and perf.data all carry them. Every
 * offset comes from the formats that the kernel described. */
#ifndef WW_IMPORTERS_TRACEPOINTS_H
#define WW_IMPORTERS_TRACEPOINTS_H

#include <event-parse.h>
#include <kbuffer.h>

#include "importers/kernel.h"

struct tracepoints;

/* Borrows both. Formats may be added to `formats` until their first record is decoded. */
struct tracepoints *tracepoints_new(struct tep_handle *formats, struct trace *trace,
                                    enum call_abi abi);
void tracepoints_free(struct tracepoints *tracepoints);
/* Fills all but the event's time, CPU, process and stack. False if the record is of no use. */
bool tracepoints_decode(struct tracepoints *tracepoints, const uint8_t *record, size_t size,
                        struct event *event);
/* Adds the events of one page of a ring buffer. `last` is the time of the CPU's last event. */
void tracepoints_decode_page(struct tracepoints *tracepoints, struct kbuffer *reader, void *page,
                             size_t size, uint16_t cpu, nanos *last, struct events *out);

#endif
