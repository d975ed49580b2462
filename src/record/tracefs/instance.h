/* One tracefs instance of our own: a set of enabled events, and a ring buffer for each CPU. Call
 * tracefs_mount_open first. */
#ifndef WW_RECORD_INSTANCE_H
#define WW_RECORD_INSTANCE_H

#include "importers/tracepoints.h"
#include "record/proc/proc.h"

struct instance;

/* Not yet tracing; NULL on failure, with errno set. The formats of the events that it enables are
 * added to `formats`. */
struct instance *instance_open(const char *name, size_t buffer_kb, struct tep_handle *formats);
/* `file` is relative to the instance's folder. */
bool instance_set(const struct instance *instance, const char *file, const char *value);
bool instance_append(const struct instance *instance, const char *file, const char *value);
void instance_switch(const struct instance *instance, bool on);

struct event_name {
    const char *system, *name;
};

bool instance_learn_format(const struct instance *instance, struct event_name event);
/* `filter` is in the kernel's language. */
bool instance_filter_event(const struct instance *instance, struct event_name event,
                           const char *filter);
bool instance_switch_event(const struct instance *instance, struct event_name event, bool on);
/* Does the first two, so that the event can be switched on later. */
bool instance_prepare(const struct instance *instance, struct event_name event, const char *filter);
/* Does all three. `filter` may be NULL. False if the kernel lacks the event. */
bool instance_enable(const struct instance *instance, struct event_name event, const char *filter);

/* Appends a descriptor for each CPU, which is readable while its buffer is filling up. */
void instance_list_buffers(const struct instance *instance, struct ids *descriptors);
/* Adds all events up to `until`, and perhaps a few more. */
void instance_drain(struct instance *instance, struct tracepoints *tracepoints, nanos until,
                    struct events *out);
void instance_close(struct instance *instance);

#endif
