/* Gives the JVM agent to a JVM that the java command starts, as one more option. In a variable of
 * the environment the JVM would announce it on standard error, and a process that cannot load the
 * agent would inherit it and fail to start. */
#include <alloca.h>
#include <limits.h>

#include "record/jvm/agent/ring.h"
#include "record/preload/library/files.h"
#include "record/preload/library/log.h"
#include "record/preload/library/strings.h"

#define OPTION "-agentpath:"

/* A JVM refuses any agent while it writes an archive of classes, and the minimal one has no JVMTI.
 * A file of options could hide those. */
static const char *const OBSTACLES[] = {"-Xshare:dump",
                                        "ArchiveClassesAtExit",
                                        "AutoCreateSharedArchive",
                                        "RecordDynamicDumpInfo",
                                        "-XX:AOT",
                                        "-minimal",
                                        "-XX:VMOptionsFile",
                                        "-XX:Flags",
                                        JVM_AGENT_FILE,
                                        NULL};

static bool any_is_obstacle(char *const *words)
{
    for (; words && *words; words++)
        if (string_has_any(*words, OBSTACLES))
            return true;
    return false;
}

/* The agent lies beside this library. */
static bool make_option(char *option, size_t room)
{
    const char *own = real_own_path();
    const size_t folder = (size_t)(string_file_name(own) - own);
    if (sizeof OPTION + folder + sizeof JVM_AGENT_FILE > room ||
        string_has_any(own, (const char *const[]){"=", NULL}))
        return false;
    char *path = string_copy(option, OPTION, sizeof OPTION - 1);
    string_copy(string_copy(path, own, folder), JVM_AGENT_FILE, sizeof JVM_AGENT_FILE);
    return file_allows(path, R_OK);
}

/* The launcher's main calls this in libjli. The JDK's own tools have `is_tool` set. */
#define LAUNCH_PARAMETERS                                                                          \
    int count, char **words, int tool_count, const char **tool_words, int path_count,              \
        const char **paths, const char *version, const char *short_version, const char *program,   \
        const char *launcher, unsigned char is_tool, unsigned char expands,                        \
        unsigned char is_windowed, int policy

EXPORT int JLI_Launch(LAUNCH_PARAMETERS);
int JLI_Launch(LAUNCH_PARAMETERS)
{
    static char option[PATH_MAX];
    int (*launch)(LAUNCH_PARAMETERS) = real_look_up("JLI_Launch", SCOPE_NEXT);
    if (log_is_on() && !is_tool && count > 1 && !any_is_obstacle(words) &&
        !any_is_obstacle(environ) && make_option(option, sizeof option)) {
        char **longer = alloca(((size_t)count + 2) * sizeof *longer);
        for (int i = 0; i <= count; i++)
            longer[i + (i > 0)] = words[i];
        longer[1] = option;
        words = longer;
        count++;
    }
    return launch(count, words, tool_count, tool_words, path_count, paths, version, short_version,
                  program, launcher, is_tool, expands, is_windowed, policy);
}
