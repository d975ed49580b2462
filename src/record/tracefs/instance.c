#include "record/tracefs/instance.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "importers/event_format.h"
#include "record/proc/proc.h"

#define STAT_START_TIME 22

struct ring {
    int fd;
    uint16_t number;
    nanos last;
};

struct instance {
    int tracefs;
    struct label folder; /* relative to that */
    int lifeline;        /* when this closes, however that happens, the kernel stops the tracing */
    struct tep_handle *formats;
    struct kbuffer *reader;
    VEC(struct ring) rings;
    VEC(uint8_t) page;
};

static bool is_abandoned(const char *name)
{
    int pid = 0;
    unsigned long long stamp = 0;
    if (sscanf(name, "whywait-%d-%llx", &pid, &stamp) != 2)
        return false;
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", pid);
    return strtoull(proc_stat_field(&stat, STAT_START_TIME), NULL, 10) != stamp ||
           *proc_stat_field(&stat, 3) == 'Z';
}

/* The kernel refuses to remove one whose files are open, which guards against a reused pid. */
void instance_remove_abandoned(int tracefs)
{
    struct dirent **entries = NULL;
    const int count =
        scandir(label("/proc/self/fd/%d/instances", tracefs).text, &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        if (is_abandoned(entries[i]->d_name))
            unlinkat(tracefs, label("instances/%s", entries[i]->d_name).text, AT_REMOVEDIR);
        free(entries[i]);
    }
    free(entries);
}

static int open_file(const struct instance *instance, const char *file, int flags)
{
    return openat(instance->tracefs, label("%s/%s", instance->folder.text, file).text,
                  flags | O_CLOEXEC);
}

static bool write_file(const struct instance *instance, const char *file, int flags,
                       const char *value)
{
    const int fd = open_file(instance, file, O_WRONLY | flags);
    if (fd < 0)
        return false;
    const bool written = write(fd, value, strlen(value)) == (ssize_t)strlen(value);
    close(fd);
    return written;
}

bool instance_set(const struct instance *instance, const char *file, const char *value)
{
    return write_file(instance, file, O_TRUNC, value);
}

bool instance_append(const struct instance *instance, const char *file, const char *value)
{
    return write_file(instance, file, O_APPEND, value);
}

bool instance_learn_format(const struct instance *instance, const char *system, const char *name)
{
    const int fd = open_file(instance, label("events/%s/%s/format", system, name).text, O_RDONLY);
    if (fd < 0)
        return false;
    struct buffer format = {0};
    char part[BUFSIZ];
    for (ssize_t length; (length = read(fd, part, sizeof part)) > 0;)
        buffer_add(&format, part, (size_t)length);
    close(fd);
    const bool learnt = event_format_learn(instance->formats, system, format.items, format.count);
    VEC_FREE(&format);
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
    instance->lifeline = open_file(instance, "free_buffer", O_WRONLY);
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
        const struct label file = label("per_cpu/cpu%d/trace_pipe_raw", *number);
        const int fd =
            *number < CPU_LIMIT ? open_file(instance, file.text, O_RDONLY | O_NONBLOCK) : -1;
        if (fd >= 0)
            VEC_PUSH(&instance->rings, (struct ring){fd, (uint16_t)*number, 0});
    }
    VEC_FREE(&online);
    /* A new instance is read a page at a time. The spare page lets the decoder look past the end.
     */
    instance->page.count = (size_t)getpagesize();
    VEC_RESERVE(&instance->page, instance->page.count * 2);
    return instance->rings.count > 0;
}

struct instance *instance_open(int tracefs, const char *suffix, long buffer_kb,
                               struct tep_handle *formats)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/self/stat");
    const unsigned long long stamp = strtoull(proc_stat_field(&stat, STAT_START_TIME), NULL, 10);
    const struct label folder = label("instances/whywait-%d-%llx%s", getpid(), stamp, suffix);
    if (mkdirat(tracefs, folder.text, S_IRWXU) != 0)
        return NULL;
    struct instance *instance = mem_alloc(1, sizeof *instance);
    *instance =
        (struct instance){.tracefs = tracefs,
                          .folder = folder,
                          .lifeline = -1,
                          .formats = formats,
                          .reader = mem_check(kbuffer_alloc(
                              sizeof(long) == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
                              tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE))};
    if (configure(instance, buffer_kb) && open_rings(instance))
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
        while (ring->last < until && read(ring->fd, instance->page.items, instance->page.count) > 0)
            tracepoints_decode_page(tracepoints, instance->reader, instance->page.items,
                                    instance->page.capacity, ring->number, &ring->last, out);
}

void instance_close(struct instance *instance)
{
    if (!instance)
        return;
    VEC_EACH (ring, &instance->rings)
        close(ring->fd);
    if (instance->lifeline >= 0)
        close(instance->lifeline);
    unlinkat(instance->tracefs, instance->folder.text, AT_REMOVEDIR);
    kbuffer_free(instance->reader);
    VEC_FREE(&instance->rings);
    VEC_FREE(&instance->page);
    free(instance);
}
