#include "record/proc/cgroups.h"

#include <string.h>

#include "record/proc/proc.h"

/* What a round may spend on reading cpu.stat. With very many cgroups, they take turns. */
#define READING_TIME_MAX (500 * MICROSECOND)

/* Version 1 writes "no limit" as the largest multiple of a page. */
#define NO_MEMORY_LIMIT (INT64_MAX / 2)
#define MEBIBYTE (1 << 20)

struct followed_cgroup {
    struct cgroup cgroup;
    nanos read_at;
    nanos throttled; /* by then, in all */
};

struct quota {
    nanos time, period; /* `time` is not positive where there is no limit */
};

/* Where both versions are mounted, the controller is in the one that names it. */
struct cgroup cgroups_parse(struct cgroups *cgroups, char *listing, const char *controller)
{
    struct cgroup found = {0};
    const char *controllers = NULL;
    const char *path = NULL;
    while (!found.controllers && cgroup_next_line(&listing, &controllers, &path))
        if (!*controllers || cgroup_list_has(controllers, controller))
            found = (struct cgroup){.path = names_intern(cgroups->names, path),
                                    .controllers = names_intern(cgroups->names, controllers)};
    return found;
}

static struct cgroup place_of(struct cgroups *cgroups, int32_t pid, const char *controller)
{
    /* Version 1 shows an exiting process in the root, wherever it was. */
    struct proc_text listing;
    proc_read(&listing, "/proc/%d/cgroup", pid);
    return proc_is_exiting(pid) ? (struct cgroup){0}
                                : cgroups_parse(cgroups, listing.text, controller);
}

/* What our own mounts do not show, those of the process itself mostly do. */
static struct cgroup locate(struct cgroups *cgroups, int32_t pid, const char *controller)
{
    struct cgroup cgroup = place_of(cgroups, pid, controller);
    if (!cgroups->has_read_mounts)
        cgroup_mounts_read(&cgroups->mounts, cgroups->names, "/proc/self/mountinfo", "");
    cgroups->has_read_mounts = true;
    if (!cgroup.path || cgroup_mounts_locate(&cgroups->mounts, cgroups->names, &cgroup))
        return cgroup;
    struct cgroup_mounts theirs = {0};
    cgroup_mounts_read(&theirs, cgroups->names, label("/proc/%d/mountinfo", pid).text,
                       label("/proc/%d/root", pid).text);
    const bool is_located = cgroup_mounts_locate(&theirs, cgroups->names, &cgroup);
    const bool is_outside_namespace =
        !cgroup_path_below(names_text(cgroups->names, cgroup.path), "/");
    if (!is_located && is_outside_namespace && !proc_is_exiting(pid))
        cgroups->has_met_hidden = true;
    cgroup_mounts_free(&theirs);
    return cgroup;
}

name_id cgroups_path_of_process(struct cgroups *cgroups, int32_t pid)
{
    return place_of(cgroups, pid, "cpu").path;
}

struct cgroup cgroups_of_process(struct cgroups *cgroups, int32_t pid)
{
    return locate(cgroups, pid, "cpu");
}

uint64_t cgroups_hash_of_process(int32_t pid)
{
    struct proc_text listing;
    proc_read(&listing, "/proc/%d/cgroup", pid);
    return map_hash(listing.text, listing.length);
}

static bool read_file(const struct cgroups *cgroups, struct cgroup cgroup, const char *name,
                      struct proc_text *file)
{
    return proc_read(file, "%s/%s", names_text(cgroups->names, cgroup.folder), name);
}

static struct quota quota_of(const struct cgroups *cgroups, struct cgroup cgroup)
{
    struct proc_text file;
    char *rest = NULL;
    read_file(cgroups, cgroup, cgroup.controllers ? "cpu.cfs_quota_us" : "cpu.max", &file);
    const nanos time = strtoll(file.text, &rest, 10) * MICROSECOND;
    if (time > 0 && cgroup.controllers && read_file(cgroups, cgroup, "cpu.cfs_period_us", &file))
        rest = file.text;
    const nanos period = strtoll(rest, NULL, 10) * MICROSECOND;
    return (struct quota){period > 0 ? time : 0, period};
}

/* False if the cgroup is gone. */
static bool read_throttled(const struct cgroups *cgroups, struct followed_cgroup *followed)
{
    const char *key = followed->cgroup.controllers ? "\nthrottled_time " : "\nthrottled_usec ";
    struct proc_text file;
    followed->read_at = nanos_now();
    const char *line =
        read_file(cgroups, followed->cgroup, "cpu.stat", &file) ? strstr(file.text, key) : NULL;
    if (line)
        followed->throttled = strtoll(line + strlen(key), NULL, 10) *
                              (followed->cgroup.controllers ? 1 : MICROSECOND);
    return line != NULL;
}

static void add_report(struct cgroups *cgroups, const struct followed_cgroup *before,
                       nanos throttled, struct events *out)
{
    const nanos now = nanos_now();
    const struct quota quota = quota_of(cgroups, before->cgroup);
    struct event *event = events_add(out, EVENT_THROTTLED, before->read_at, TID_UNKNOWN);
    event->throttled.cgroup = before->cgroup.path;
    event->throttled.ended_by = now;
    event->throttled.time = throttled;
    if (quota.time > 0)
        event->throttled.limit = names_intern(
            cgroups->names,
            label("limit %.3g CPU%s: %g ms in every %g ms",
                  (double)quota.time / (double)quota.period, quota.time > quota.period ? "s" : "",
                  (double)quota.time / MILLISECOND, (double)quota.period / MILLISECOND)
                .text);
}

static void follow_one(struct cgroups *cgroups, struct cgroup cgroup, struct events *out)
{
    VEC_EACH (followed, &cgroups->followed)
        if (followed->cgroup.path == cgroup.path)
            return;
    struct followed_cgroup added = {.cgroup = cgroup};
    if (!read_throttled(cgroups, &added))
        return;
    VEC_PUSH(&cgroups->followed, added);
    add_report(cgroups, &added, 0, out);
}

static name_id without_last_part(struct names *names, name_id path)
{
    const char *text = names_text(names, path);
    const char *slash = strrchr(text, '/');
    return slash ? names_add(names, text, (size_t)MAX(slash - text, 1)) : 0;
}

/* It has no folder if it cannot be reached. */
static struct cgroup parent_of(struct names *names, struct cgroup cgroup)
{
    if (cgroup.path == cgroup.top)
        return (struct cgroup){0};
    cgroup.path = without_last_part(names, cgroup.path);
    cgroup.folder = cgroup.path ? without_last_part(names, cgroup.folder) : 0;
    return cgroup;
}

uint32_t cgroups_follow(struct cgroups *cgroups, struct cgroup cgroup, struct events *out)
{
    int64_t least = NO_QUOTA;
    for (; cgroup.folder; cgroup = parent_of(cgroups->names, cgroup)) {
        const struct quota quota = quota_of(cgroups, cgroup);
        if (quota.time <= 0)
            continue;
        least = MIN(least, (quota.time + quota.period - 1) / quota.period);
        follow_one(cgroups, cgroup, out);
    }
    return (uint32_t)least;
}

nanos cgroups_throttled(struct cgroups *cgroups, struct cgroup cgroup)
{
    nanos sum = 0;
    for (; cgroup.folder; cgroup = parent_of(cgroups->names, cgroup)) {
        struct followed_cgroup reading = {.cgroup = cgroup};
        sum += read_throttled(cgroups, &reading) ? reading.throttled : 0;
    }
    return sum;
}

void cgroups_report(struct cgroups *cgroups, struct events *out)
{
    const nanos deadline = nanos_now() + READING_TIME_MAX;
    for (size_t left = cgroups->followed.count; left > 0; left--) {
        cgroups->next = (cgroups->next + 1) % cgroups->followed.count;
        struct followed_cgroup *followed = &cgroups->followed.items[cgroups->next];
        const struct followed_cgroup before = *followed;
        if (!read_throttled(cgroups, followed))
            *followed = cgroups->followed.items[--cgroups->followed.count];
        else if (followed->throttled > before.throttled)
            add_report(cgroups, &before, followed->throttled - before.throttled, out);
        if (nanos_now() > deadline)
            break;
    }
}

static int64_t read_bytes(const struct cgroups *cgroups, struct cgroup cgroup, const char *name)
{
    struct proc_text file;
    const int64_t bytes =
        read_file(cgroups, cgroup, name, &file) ? strtoll(file.text, NULL, 10) : 0;
    return bytes > 0 ? MIN(bytes, NO_MEMORY_LIMIT) : NO_MEMORY_LIMIT;
}

struct memory_limit cgroups_memory_limit(struct cgroups *cgroups, struct cgroup cgroup)
{
    struct memory_limit tightest = {0};
    int64_t least = NO_MEMORY_LIMIT;
    int limited = 0;
    for (; cgroup.folder; cgroup = parent_of(cgroups->names, cgroup)) {
        const int64_t bytes = cgroup.controllers
                                  ? read_bytes(cgroups, cgroup, "memory.limit_in_bytes")
                                  : MIN(read_bytes(cgroups, cgroup, "memory.max"),
                                        read_bytes(cgroups, cgroup, "memory.high"));
        limited += bytes < NO_MEMORY_LIMIT;
        tightest.cgroup = bytes < least ? cgroup.path : tightest.cgroup;
        least = MIN(least, bytes);
    }
    /* A wider limit may be the one that is reached, since other cgroups share it. */
    if (limited)
        tightest.size = names_intern(
            cgroups->names,
            label("limit %.6g MiB%s", (double)least / MEBIBYTE,
                  limited > 1 ? label(", the tightest of %d that apply", limited).text : "")
                .text);
    return tightest;
}

struct memory_limit cgroups_memory_limit_of_process(struct cgroups *cgroups, int32_t pid)
{
    return cgroups_memory_limit(cgroups, locate(cgroups, pid, "memory"));
}

void cgroups_free(struct cgroups *cgroups)
{
    cgroup_mounts_free(&cgroups->mounts);
    VEC_FREE(&cgroups->followed);
}
