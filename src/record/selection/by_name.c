#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "model/filter.h"
#include "record/selection/candidates.h"

/* The kernel's name for a process is cut to 15 bytes, and the process may have changed it. */
static bool executable_matches(int32_t pid, const char *pattern)
{
    char path[PATH_MAX];
    const ssize_t length = readlink(label("/proc/%d/exe", pid).text, path, sizeof path - 1);
    if (length <= 0)
        return false;
    path[length] = '\0';
    char *note = strstr(path, " (deleted)"); /* as after an upgrade */
    if (note)
        *note = '\0';
    return name_matches(basename(path), pattern);
}

void candidates_by_name(struct candidate_search *search)
{
    const char *pattern = search->selector->text;
    VEC_EACH (pid, search->processes) {
        struct proc_text name;
        if (!proc_read(&name, "/proc/%d/comm", *pid))
            continue;
        name.text[name.length - 1] = '\0';
        const bool matches = name_matches(name.text, pattern) || executable_matches(*pid, pattern);
        candidates_add(search, *pid, name.text, matches);
    }
}
