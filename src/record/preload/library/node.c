/* Node names its JavaScript functions in a perf map if V8 is told to. Telling V8 directly, and not
 * through NODE_OPTIONS, leaves the environment alone and lets the file be checked first: V8 dies if
 * it cannot write there. */
#include "record/preload/library/node.h"

#include <sys/stat.h>

#include "record/preload/library/files.h"
#include "record/preload/library/strings.h"
#include "symbols/perf_map_mark.h"

#define SET_FLAGS_SYMBOL "_ZN2v82V818SetFlagsFromStringEPKc"
/* The first flag also starts a log. "+" sends that to a temporary file that has no name, unless V8
 * puts the isolate's address before it. */
#define FLAGS                                                                                      \
    "--perf-basic-prof-only-functions --interpreted-frames-native-stack --logfile=+ "              \
    "--no-logfile-per-isolate"

/* With these the user wants V8's map or log, or V8 has no generated code, or it saves its flags. */
static const char *const OBSTACLES[] = {"--perf",   "--prof",       "--log",
                                        "--no-log", "--jitless",    "-snapshot",
                                        "--ll",     "--v8-options", NULL};

static bool has_obstacle(void)
{
    char words[4096];
    const long length = file_read_start("/proc/self/cmdline", words, sizeof words - 1);
    for (long i = 0; i < length; i++)
        words[i] = words[i] ? words[i] : ' ';
    words[length > 0 ? length : 0] = '\0';
    for (char **entry = environ; entry && *entry; entry++)
        if (string_after(*entry, "NODE_OPTIONS=") && string_has_any(*entry, OBSTACLES))
            return true;
    return string_has_any(words, OBSTACLES);
}

/* V8 will open it again, and keep its mode. */
static bool make_map_file(void)
{
    char path[] = "/tmp/perf-0000000000.map";
    char digits[10];
    size_t first = sizeof digits;
    for (long pid = LIBC(syscall)(SYS_getpid); pid && first; pid /= 10)
        digits[--first] = (char)('0' + pid % 10);
    string_copy(string_copy(path + sizeof "/tmp/perf-" - 1, digits + first, sizeof digits - first),
                ".map", sizeof ".map");
    const long fd =
        LIBC(syscall)(SYS_openat, (long)AT_FDCWD, path, (long)(O_WRONLY | O_CREAT | O_EXCL),
                      (long)(S_IRUSR | S_IWUSR | PERF_MAP_MARK));
    return fd >= 0 && LIBC(syscall)(SYS_close, fd) == 0 && file_allows(path, W_OK);
}

void node_ask_for_names(void)
{
    void (*set_flags)(const char *flags) = real_look_up("node_module_register", SCOPE_ALL)
                                               ? real_look_up(SET_FLAGS_SYMBOL, SCOPE_ALL)
                                               : NULL;
    if (set_flags && !has_obstacle() && make_map_file())
        set_flags(FLAGS);
}
