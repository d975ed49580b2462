/* One tracefs instance of our own: a set of enabled events, and a ring buffer for each CPU. */
#ifndef WW_RECORD_INSTANCE_H
#define WW_RECORD_INSTANCE_H

#include "importers/tracepoints.h"

struct instance;

/* Removes those that killed recorders left. `tracefs` is a descriptor of its top folder. */
void instance_remove_abandoned(int tracefs);
/* Not yet tracing; NULL on failure. `suffix` tells it from this process's others. The formats of
 * the events that it enables are added to `formats`. `tracefs` must outlive it. */
struct instance *instance_open(int tracefs, const char *suffix, long buffer_kb,
                               struct tep_handle *formats);
/* `file` is relative to the instance's folder. */
bool instance_set(const struct instance *instance, const char *file, const char *value);
bool instance_append(const struct instance *instance, const char *file, const char *value);
bool instance_learn_format(const struct instance *instance, const char *system, const char *name);
/* With a `filter` in the kernel's language, or NULL. False if the kernel lacks the event. */
bool instance_enable(const struct instance *instance, const char *system, const char *name,
                     const char *filter);
/* Adds all events up to `until`, and perhaps a few more. */
void instance_drain(struct instance *instance, struct tracepoints *tracepoints, nanos until,
                    struct events *out);
void instance_close(struct instance *instance);

#endif
