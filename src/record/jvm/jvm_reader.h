/* Turns the notes of the agent in one JVM into events. */
#ifndef WW_RECORD_JVM_READER_H
#define WW_RECORD_JVM_READER_H

#include "symbols/symbols.h"

struct jvm_reader;

/* NULL if the process has no agent, or if another recorder reads it. */
struct jvm_reader *jvm_reader_open(int32_t pid, struct trace *trace, struct symbols *symbols);
/* Takes the notes from `since` on, and drops earlier ones. */
void jvm_reader_drain(struct jvm_reader *reader, nanos since, struct events *out);
/* Adds what can be inferred of virtual threads by `until`. */
void jvm_reader_end_round(struct jvm_reader *reader, nanos until, bool is_last, struct events *out);
/* Says again what the virtual threads do, for a recording that begins afresh. */
void jvm_reader_restate(const struct jvm_reader *reader, nanos since, struct events *out);
/* Tells the agent to stop. `reader` may be NULL. */
void jvm_reader_close(struct jvm_reader *reader);

#endif
