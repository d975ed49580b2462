#include "record/proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "model/event.h"

bool proc_read(struct proc_text *file, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const ssize_t length = fd >= 0 ? read(fd, file->text, sizeof file->text - 1) : 0;
    if (fd >= 0)
        close(fd);
    file->length = (size_t)MAX(length, 0);
    file->text[file->length] = '\0';
    return length > 0;
}

static void list_numbers(const char *path, struct ids *ids)
{
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (atoi(entry->d_name) > 0)
            VEC_PUSH(ids, atoi(entry->d_name));
    if (folder)
        closedir(folder);
}

void proc_list_processes(struct ids *pids)
{
    list_numbers("/proc", pids);
}

void proc_list_threads(int32_t pid, struct ids *tids)
{
    list_numbers(label("/proc/%d/task", pid).text, tids);
}

/* The file is like "0-3,8". Without it, the online CPUs are taken to be the first ones. */
void proc_list_online_cpus(struct ids *cpus)
{
    struct proc_text file;
    if (!proc_read(&file, "/sys/devices/system/cpu/online"))
        snprintf(file.text, sizeof file.text, "0-%ld", MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1);
    char *rest = file.text;
    for (char *range; (range = strsep(&rest, ","));) {
        const long first = strtol(range, &range, 10);
        const long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= MIN(last, CPU_LIMIT - 1); cpu++)
            VEC_PUSH(cpus, (int32_t)cpu);
    }
}

static void add_once(struct ids *pids, struct map *listed, int32_t pid)
{
    if (map_get(listed, 0, (uint64_t)pid))
        return;
    map_put(listed, 0, (uint64_t)pid, 1);
    VEC_PUSH(pids, pid);
}

void proc_add_descendants(struct ids *pids)
{
    struct ids all = {0};
    struct ids parents = {0};
    struct ids family = {0};
    struct map listed = {0};
    struct proc_text stat;
    proc_list_processes(&all);
    VEC_EACH (each, &all) {
        proc_read(&stat, "/proc/%d/stat", *each);
        VEC_PUSH(&parents, *each == getpid() ? 0 : atoi(proc_stat_field(&stat, STAT_PARENT)));
    }
    size_t next = 0;
    VEC_EACH (root, pids)
        for (add_once(&family, &listed, *root); next < family.count; next++)
            for (size_t i = 0; i < parents.count; i++)
                if (parents.items[i] == family.items[next])
                    add_once(&family, &listed, all.items[i]);
    VEC_FREE(pids);
    *pids = family;
    map_free(&listed);
    VEC_FREE(&all);
    VEC_FREE(&parents);
}

const char *proc_stat_field(const struct proc_text *stat, enum stat_field number)
{
    const char *at = strrchr(stat->text, ')'); /* the name may hold anything */
    for (unsigned field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool proc_stat_is_kernel_thread(const struct proc_text *stat)
{
    const unsigned long kernel_thread_flag = 0x200000; /* PF_KTHREAD */
    return (strtoul(proc_stat_field(stat, STAT_FLAGS), NULL, 10) & kernel_thread_flag) != 0;
}

unsigned long long proc_stat_start_time(const struct proc_text *stat)
{
    return strtoull(proc_stat_field(stat, STAT_START_TIME), NULL, 10);
}

/* A process whose first thread has ended is shown as a zombie while the others run on. */
bool proc_stat_has_ended(const struct proc_text *stat)
{
    const bool is_zombie = *proc_stat_field(stat, STAT_STATE) == 'Z';
    return !stat->length || (is_zombie && atoi(proc_stat_field(stat, STAT_THREADS)) <= 1);
}

bool proc_has_ended(int32_t pid)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", pid);
    return proc_stat_has_ended(&stat);
}

int32_t proc_status_number(int32_t tid, const char *key)
{
    struct proc_text status;
    proc_read(&status, "/proc/%d/status", tid);
    char *line = strstr(status.text, label("\n%s:\t", key).text);
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    return atoi(strrchr(line, '\t'));
}

bool proc_is_in_pid_namespace(void)
{
    const ino_t root_namespace = 0xEFFFFFFCU;
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != root_namespace;
}

bool proc_is_alive(int32_t tid)
{
    return kill(tid, 0) == 0 || errno != ESRCH;
}

bool proc_is_exiting(int32_t tid)
{
    const unsigned long exiting_flag = 0x4; /* PF_EXITING */
    struct proc_text stat;
    return !proc_read(&stat, "/proc/%d/task/%d/stat", tid, tid) ||
           strtoul(proc_stat_field(&stat, STAT_FLAGS), NULL, 10) & exiting_flag;
}

uint64_t proc_network_of(int32_t tid)
{
    struct stat status;
    return stat(label("/proc/%d/ns/net", tid).text, &status) == 0 ? status.st_ino : 0;
}
