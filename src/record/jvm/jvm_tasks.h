/* Turns the agent's notes of virtual threads into those of tasks. */
#ifndef WW_RECORD_JVM_TASKS_H
#define WW_RECORD_JVM_TASKS_H

#include "record/jvm/agent/ring.h"
#include "symbols/symbols.h"

struct jvm_tasks;

struct jvm_tasks *jvm_tasks_new(int32_t pid, struct trace *trace, struct symbols *symbols);
/* The note's tids are those that we see, and `stack` is its raw one. */
void jvm_tasks_take(struct jvm_tasks *tasks, const struct jvm_note *note, const char *text,
                    stack_id stack, struct events *out);
/* Adds the holders that can be inferred by `until`. */
void jvm_tasks_end_round(struct jvm_tasks *tasks, nanos until, bool is_last, struct events *out);
void jvm_tasks_restate(const struct jvm_tasks *tasks, nanos since, struct events *out);
void jvm_tasks_free(struct jvm_tasks *tasks);

#endif
