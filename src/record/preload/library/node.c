/* Node names its JavaScript functions in a perf map if V8 is told to. Telling V8 directly, and not
 * through NODE_OPTIONS, leaves the environment alone and lets the file be checked first: V8 dies if
 * it cannot write there. */
#include "record/preload/library/node.h"

#include <stdint.h>
#include <sys/stat.h>

#include "record/preload/library/files.h"
#include "record/preload/library/strings.h"
#include "record/preload/library/v8_flags.h"
#include "symbols/perf_map_mark.h"

#define SET_FLAGS_SYMBOL "_ZN2v82V818SetFlagsFromStringEPKc"
/* The first flag also starts a log. "+" sends that to a temporary file that has no name, unless V8
 * puts the isolate's address before it. */
#define FLAGS                                                                                      \
    "--perf-basic-prof-only-functions --interpreted-frames-native-stack --logfile=+ "              \
    "--no-logfile-per-isolate"

/* What FLAGS sets, and what V8 then sets by itself. */
static const char *const CHANGED[] = {"perf_basic_prof_only_functions",
                                      "interpreted_frames_native_stack",
                                      "logfile",
                                      "logfile_per_isolate",
                                      "perf_basic_prof",
                                      NULL};
/* These follow too, in the versions that have them. */
static const char *const IMPLIED[] = {"log", "compact_code_space", NULL};

/* With a flag of V8's that begins so, the user wants V8's map or log, or has a use for a flag that
 * we would hide, or V8 has no generated code. */
static const char *const V8_OBSTACLES[] = {"perf",    "prof",        "log",     "ll",
                                           "jitless", "interpreted", "compact", NULL};
/* With these Node saves or prints V8's flags. */
static const char *const NODE_OBSTACLES[] = {"build-snapshot", "v8-options", NULL};

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (string_after(text, *prefixes))
            return true;
    return false;
}

static bool is_obstacle(const struct v8_flags *flags, const char *word)
{
    const char *name = string_after(word, "--");
    if (!name)
        return false;
    if (string_after(name, "no"))
        name += name[2] == '-' || name[2] == '_' ? 3 : 2;
    return begins_with_any(name, NODE_OBSTACLES) ||
           (begins_with_any(name, V8_OBSTACLES) && v8_flags_has(flags, name));
}

static bool environment_has_obstacle(const struct v8_flags *flags)
{
    for (char **entry = environ; entry && *entry; entry++)
        for (const char *at = string_after(*entry, "NODE_OPTIONS="); at && *at; at++)
            if (is_obstacle(flags, at))
                return true;
    return false;
}

/* Node's options end at the script. A word that follows an option may be that option's value
 * instead, so the search then goes on. */
static bool command_has_obstacle(const struct v8_flags *flags)
{
    char words[4096];
    const long length = file_read_start("/proc/self/cmdline", words, sizeof words - 1);
    words[length > 0 ? length : 0] = '\0';
    bool may_be_value = true; /* The first word is the program. */
    for (const char *word = words; word < words + length;
         word += string_length(word, SIZE_MAX) + 1) {
        const bool is_option = *word == '-';
        const bool ends_options = is_option ? word[1] == '-' && !word[2] : !may_be_value;
        if (ends_options)
            return false;
        if (is_obstacle(flags, word))
            return true;
        may_be_value = is_option && !string_has_any(word, (const char *const[]){"=", NULL});
    }
    return false;
}

static bool hide_changes(const struct v8_flags *flags)
{
    for (const char *const *name = CHANGED; *name; name++)
        if (!v8_flags_hide(flags, *name))
            return false;
    for (const char *const *name = IMPLIED; *name; name++)
        v8_flags_hide(flags, *name);
    return true;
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

bool node_is_here(void)
{
    return real_look_up("node_module_register", SCOPE_ALL);
}

void node_ask_for_names(void)
{
    void (*set_flags)(const char *flags) = real_look_up(SET_FLAGS_SYMBOL, SCOPE_ALL);
    struct v8_flags flags;
    if (!set_flags || !v8_flags_find(set_flags, &flags))
        return;
    const bool has_obstacle = environment_has_obstacle(&flags) || command_has_obstacle(&flags);
    if (!has_obstacle && hide_changes(&flags) && make_map_file())
        set_flags(FLAGS);
}
