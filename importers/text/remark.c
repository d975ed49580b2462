#include "importers/text/remark.h"

#include <fnmatch.h>

#include "importers/scan.h"

static bool scan_cpu(const char **at, struct remark *remark)
{
    int32_t cpu = 0;
    if (!scan_tid(at, &cpu) || cpu >= CPU_LIMIT)
        return false;
    remark->cpu = (uint16_t)cpu;
    return true;
}

static void read_cpus(const char *line, const char *key, struct remark *remark)
{
    const char *at = strstr(line, key);
    int32_t cpus = 0;
    if (at && scan_word(&at, key) && scan_tid(&at, &cpus) && cpus <= CPU_LIMIT)
        remark->cpus = (uint32_t)cpus;
}

static void parse_comment(const char *at, struct remark *remark)
{
    int64_t kept = 0;
    int64_t written = 0;
    read_cpus(at, "#P:", remark);
    read_cpus(at, "# nrcpus online : ", remark);
    remark->opens_trace = starts_with(at, "# tracer:") || starts_with(at, "# captured on");
    remark->thins_switches =
        starts_with(at, "# event : name = sched:sched_switch") && strstr(at, ", freq = 1");
    if (scan_word(&at, "##### CPU ")) {
        remark->lost = scan_cpu(&at, remark) && starts_with(at, " buffer started");
    } else if (scan_word(&at, "# entries-in-buffer/entries-written: ") &&
               scan_decimal(&at, &kept) && scan_word(&at, "/") && scan_decimal(&at, &written) &&
               kept >= 0 && written > kept) {
        remark->lost = remark->overwritten = true;
        remark->lost_count = (uint64_t)(written - kept);
    }
}

/* "CPU:1 [LOST 30 EVENTS]", "CPU:1 [30 EVENTS DROPPED]", or either without the number. */
static bool parse_loss(const char *at, struct remark *remark)
{
    int64_t count = 0;
    if (!scan_word(&at, "CPU:") || !scan_cpu(&at, remark) || !scan_word(&at, " ["))
        return false;
    scan_word(&at, "LOST ");
    if (scan_decimal(&at, &count) && count > 0)
        remark->lost_count = (uint64_t)count;
    remark->lost = starts_with(skip_blanks(at), "EVENTS");
    return remark->lost;
}

/* "$ cat trace", "root@db1:~# ", "[ann@db1 ~]$ perf script" */
static bool is_prompt(const char *line)
{
    const size_t length = strcspn(line, "#$%");
    if (!line[length] || (line[length + 1] != ' ' && line[length + 1] != '\0'))
        return false;
    return length == 0 || (length < 120 && memchr(line, '@', length));
}

bool remark_parse(const char *line, struct remark *remark)
{
    *remark = (struct remark){0};
    line = skip_blanks(line);
    if (*line == '#') {
        parse_comment(line, remark);
        return true;
    }
    if (starts_with(line, "cpus=")) {
        read_cpus(line, "cpus=", remark);
        remark->opens_trace = remark->opens_file = true;
        return true;
    }
    if (starts_with(line, "USER ") && fnmatch("USER * PID * TID *", line, 0) == 0) {
        remark->opens_threads = true;
        return true;
    }
    return parse_loss(line, remark) || is_prompt(line) || starts_with(line, "version = ") ||
           starts_with(line, "TRACE:") || starts_with(line, "PERF_RECORD_") ||
           starts_with(line, "```") || (starts_with(line, "CPU ") && strstr(line, " is empty"));
}

bool remark_parse_thread(const char *line, int32_t *pid, int32_t *tid)
{
    const char *at = skip_blanks(line + strcspn(line, " "));
    if (!scan_tid(&at, pid))
        return false;
    at = skip_blanks(at);
    return scan_tid(&at, tid) && is_blank(*at) && *pid > 0;
}
