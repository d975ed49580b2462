#include "record/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "record/proc.h"

#define STAT_START_TIME 22

struct ring {
    struct tracefs_cpu *cpu;
    uint16_t number;
    nanos last;
};

struct instance {
    struct tracefs_instance *tracefs;
    int lifeline; /* when this closes, however that happens, the kernel stops the tracing */
    struct tep_handle *formats;
    struct kbuffer *reader;
    VEC(struct ring) rings;
    VEC(uint8_t) page;
};

/* The kernel refuses to remove one whose files are open, which guards against a reused pid. */
static int remove_if_abandoned(const char *name, void *unused)
{
    (void)unused;
    int pid = 0;
    unsigned long long stamp = 0;
    if (sscanf(name, "whywait-%d-%llx", &pid, &stamp) != 2)
        return 0;
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", pid);
    if (strtoull(proc_stat_field(&stat, STAT_START_TIME), NULL, 10) == stamp &&
        *proc_stat_field(&stat, 3) != 'Z')
        return 0;
    struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);
    if (instance)
        tracefs_instance_destroy(instance);
    tracefs_instance_free(instance);
    return 0;
}

void instance_remove_abandoned(void)
{
    tracefs_instances_walk(remove_if_abandoned, NULL);
}

bool instance_set(const struct instance *instance, const char *file, const char *value)
{
    return tracefs_instance_file_write(instance->tracefs, file, value) >= 0;
}

bool instance_append(const struct instance *instance, const char *file, const char *value)
{
    return tracefs_instance_file_append(instance->tracefs, file, value) == (int)strlen(value);
}

bool instance_learn_format(const struct instance *instance, const char *system, const char *name)
{
    int size = 0;
    char *format = tracefs_event_file_read(instance->tracefs, system, name, "format", &size);
    const bool learnt =
        format && tep_parse_event(instance->formats, format, (unsigned long)size, system) == 0;
    free(format);
    return learnt;
}

bool instance_enable(const struct instance *instance, const char *system, const char *name,
                     const char *filter)
{
    return instance_learn_format(instance, system, name) &&
           (!filter ||
            instance_set(instance, label("events/%s/%s/filter", system, name).text, filter)) &&
           instance_set(instance, label("events/%s/%s/enable", system, name).text, "1");
}

static bool configure(struct instance *instance, long buffer_kb)
{
    /* Older kernels lack these, and then do not need them. */
    instance_set(instance, "options/stacktrace", "0");
    instance_set(instance, "options/userstacktrace", "0");
    instance->lifeline =
        tracefs_instance_file_open(instance->tracefs, "free_buffer", O_WRONLY | O_CLOEXEC);
    /* Only in overwrite mode does a page say that events before it were lost. */
    return instance_set(instance, "tracing_on", "0") &&
           instance_set(instance, "options/disable_on_free", "1") &&
           instance_set(instance, "trace_clock", "mono") &&
           instance_set(instance, "options/overwrite", "1") &&
           instance_set(instance, "buffer_size_kb", label("%ld", buffer_kb).text);
}

static bool open_rings(struct instance *instance)
{
    struct ids online = {0};
    proc_list_online_cpus(&online);
    VEC_EACH (number, &online) {
        struct tracefs_cpu *cpu =
            *number < CPU_LIMIT ? tracefs_cpu_open(instance->tracefs, *number, true) : NULL;
        if (!cpu)
            continue;
        VEC_PUSH(&instance->rings, (struct ring){cpu, (uint16_t)*number, 0});
        instance->page.count = (size_t)tracefs_cpu_read_size(cpu);
    }
    VEC_FREE(&online);
    /* libtracefs gives the size without the page's header. */
    instance->page.count = MAX(instance->page.count, (size_t)getpagesize());
    VEC_RESERVE(&instance->page, instance->page.count * 2);
    return instance->rings.count > 0;
}

struct instance *instance_open(const char *suffix, long buffer_kb, struct tep_handle *formats)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/self/stat");
    const unsigned long long stamp = strtoull(proc_stat_field(&stat, STAT_START_TIME), NULL, 10);
    struct instance *instance = mem_alloc(1, sizeof *instance);
    *instance = (struct instance){
        .tracefs =
            tracefs_instance_create(label("whywait-%d-%llx%s", getpid(), stamp, suffix).text),
        .lifeline = -1,
        .formats = formats,
        .reader =
            mem_check(kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST))};
    if (instance->tracefs && configure(instance, buffer_kb) && open_rings(instance))
        return instance;
    const int cause = errno;
    instance_close(instance);
    errno = cause;
    return NULL;
}

void instance_drain(struct instance *instance, struct tracepoints *tracepoints, nanos until,
                    struct events *out)
{
    VEC_EACH (ring, &instance->rings)
        while (ring->last < until && tracefs_cpu_read(ring->cpu, instance->page.items, true) > 0)
            tracepoints_decode_page(tracepoints, instance->reader, instance->page.items,
                                    instance->page.capacity, ring->number, &ring->last, out);
}

void instance_close(struct instance *instance)
{
    if (!instance)
        return;
    VEC_EACH (ring, &instance->rings)
        tracefs_cpu_close(ring->cpu);
    if (instance->lifeline >= 0)
        close(instance->lifeline);
    if (instance->tracefs)
        tracefs_instance_destroy(instance->tracefs);
    tracefs_instance_free(instance->tracefs);
    kbuffer_free(instance->reader);
    VEC_FREE(&instance->rings);
    VEC_FREE(&instance->page);
    free(instance);
}
