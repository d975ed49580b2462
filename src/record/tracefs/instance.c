#include "record/tracefs/instance.h"

#include <errno.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "importers/event_format.h"

/* A buffer's descriptor becomes readable when it is this full. */
#define FILLING_PERCENT "25"

struct ring {
    struct tracefs_cpu *reader;
    int fd; /* which the reader owns */
    uint16_t cpu;
    nanos last;
};

struct instance {
    struct tracefs_instance *tracefs;
    int stop_on_close; /* when this closes, however that happens, the kernel stops writing events */
    struct tep_handle *formats;
    struct kbuffer *decoder;
    VEC(struct ring) rings;
    /* It has room for two, since the decoder may look past the end of a damaged one. */
    uint8_t *sub_buffer;
    size_t sub_buffer_bytes;
};

bool instance_set(const struct instance *instance, const char *file, const char *value)
{
    return tracefs_instance_file_write(instance->tracefs, file, value) == (int)strlen(value);
}

bool instance_append(const struct instance *instance, const char *file, const char *value)
{
    return tracefs_instance_file_append(instance->tracefs, file, value) == (int)strlen(value);
}

void instance_switch(const struct instance *instance, bool on)
{
    instance_set(instance, "tracing_on", on ? "1" : "0");
}

bool instance_learn_format(const struct instance *instance, struct event_name event)
{
    int size = 0;
    char *format =
        tracefs_event_file_read(instance->tracefs, event.system, event.name, "format", &size);
    const bool is_learnt =
        format && event_format_learn(instance->formats, event.system, format, (size_t)size);
    free(format);
    return is_learnt;
}

static bool set_for_event(const struct instance *instance, struct event_name event,
                          const char *file, const char *value)
{
    return tracefs_event_file_write(instance->tracefs, event.system, event.name, file, value) >= 0;
}

bool instance_filter_event(const struct instance *instance, struct event_name event,
                           const char *filter)
{
    return set_for_event(instance, event, "filter", filter);
}

/* tracefs_event_enable would list all of the kernel's events each time, to match a pattern. */
bool instance_switch_event(const struct instance *instance, struct event_name event, bool on)
{
    return set_for_event(instance, event, "enable", on ? "1" : "0");
}

bool instance_prepare(const struct instance *instance, struct event_name event, const char *filter)
{
    return instance_learn_format(instance, event) &&
           (!filter || instance_filter_event(instance, event, filter));
}

bool instance_enable(const struct instance *instance, struct event_name event, const char *filter)
{
    return instance_prepare(instance, event, filter) &&
           instance_switch_event(instance, event, true);
}

static bool configure(struct instance *instance, size_t buffer_kb)
{
    /* Older kernels lack these, and do without them. */
    instance_set(instance, "options/stacktrace", "0");
    instance_set(instance, "options/userstacktrace", "0");
    instance_set(instance, "buffer_percent", FILLING_PERCENT);
    instance->stop_on_close =
        tracefs_instance_file_open(instance->tracefs, "free_buffer", O_WRONLY | O_CLOEXEC);
    /* Only in overwrite mode does a sub-buffer say that events before it were lost. */
    return instance_set(instance, "tracing_on", "0") &&
           instance_set(instance, "options/disable_on_free", "1") &&
           instance_set(instance, "trace_clock", "mono") &&
           instance_set(instance, "options/overwrite", "1") &&
           tracefs_instance_set_buffer_size(instance->tracefs, buffer_kb, -1) == 0;
}

/* Each instance has its own size of sub-buffer. tracefs_cpu_open would take the top instance's. */
static bool learn_sub_buffer(struct instance *instance)
{
    int size = 0;
    char *header = tracefs_instance_file_read(instance->tracefs, "events/header_page", &size);
    if (!header)
        return false;
    tep_parse_header_page(instance->formats, header, (unsigned long)size, sizeof(long));
    free(header);
    instance->sub_buffer_bytes = (size_t)tep_get_sub_buffer_size(instance->formats);
    instance->sub_buffer = mem_alloc(2, instance->sub_buffer_bytes);
    instance->decoder = mem_check(tep_kbuffer(instance->formats));
    return true;
}

static bool open_rings(struct instance *instance)
{
    struct ids online = {0};
    proc_list_online_cpus(&online);
    VEC_EACH (cpu, &online) {
        const struct label file = label("per_cpu/cpu%d/trace_pipe_raw", *cpu);
        const int fd = tracefs_instance_file_open(instance->tracefs, file.text,
                                                  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            continue;
        struct tracefs_cpu *reader =
            mem_check(tracefs_cpu_alloc_fd(fd, (int)instance->sub_buffer_bytes, true));
        VEC_PUSH(&instance->rings, (struct ring){reader, fd, (uint16_t)*cpu, 0});
    }
    VEC_FREE(&online);
    return instance->rings.count > 0;
}

struct instance *instance_open(const char *name, size_t buffer_kb, struct tep_handle *formats)
{
    struct tracefs_instance *tracefs = tracefs_instance_create(name);
    if (!tracefs)
        return NULL;
    struct instance *instance = mem_alloc(1, sizeof *instance);
    *instance = (struct instance){.tracefs = tracefs, .stop_on_close = -1, .formats = formats};
    if (configure(instance, buffer_kb) && learn_sub_buffer(instance) && open_rings(instance))
        return instance;
    const int cause = errno;
    instance_close(instance);
    errno = cause;
    return NULL;
}

void instance_list_buffers(const struct instance *instance, struct ids *descriptors)
{
    VEC_EACH (ring, &instance->rings)
        VEC_PUSH(descriptors, ring->fd);
}

void instance_drain(struct instance *instance, struct tracepoints *tracepoints, nanos until,
                    struct events *out)
{
    VEC_EACH (ring, &instance->rings)
        while (ring->last < until && tracefs_cpu_read(ring->reader, instance->sub_buffer, true) > 0)
            tracepoints_decode_page(tracepoints, instance->decoder, instance->sub_buffer,
                                    2 * instance->sub_buffer_bytes, ring->cpu, &ring->last, out);
}

void instance_close(struct instance *instance)
{
    if (!instance)
        return;
    VEC_EACH (ring, &instance->rings)
        tracefs_cpu_close(ring->reader);
    if (instance->stop_on_close >= 0)
        close(instance->stop_on_close);
    tracefs_instance_destroy(instance->tracefs);
    tracefs_instance_free(instance->tracefs);
    if (instance->decoder)
        kbuffer_free(instance->decoder);
    VEC_FREE(&instance->rings);
    free(instance->sub_buffer);
    free(instance);
}
