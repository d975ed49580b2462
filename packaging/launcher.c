/* The bundle's bin/whywait. It is linked statically, and starts the real program with the bundle's
 * own loader and libraries. They are named in arguments and not in the environment, so a command
 * that is recorded sees none of them. */
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *path_in(const char *folder, const char *name)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        abort();
    return path;
}

static bool wants_utf8(void)
{
    static const char *const VARIABLES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof VARIABLES / sizeof *VARIABLES; i++) {
        const char *value = getenv(VARIABLES[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

/* The system may have no terminfo and no locales, or those of another C library. */
static void lend_terminal_data(const char *folder)
{
    char *terminfo = path_in(folder, "terminfo:"); /* the empty last entry is the system's */
    char *locales = path_in(folder, "locale");
    setenv("TERMINFO_DIRS", terminfo, false);
    if (wants_utf8()) {
        setenv("LOCPATH", locales, true);
        setenv("LC_ALL", "C.UTF-8", true);
    }
    free(terminfo);
    free(locales);
}

int main(int argc, char **argv)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) {
        perror("whywait: cannot find its own folder; is /proc mounted?");
        return EXIT_FAILURE;
    }
    char *folder = path_in(dirname(dirname(self)), "lib/whywait");
    /* The environment of `record` is its command's, and so is left exactly as it is. */
    if (argc < 2 || strcmp(argv[1], "record") != 0)
        lend_terminal_data(folder);
    /* The loader is called whywait, because the process takes its name. */
    char *const first[] = {path_in(folder, "whywait"), "--library-path", folder,
                           path_in(folder, "program")};
    char **words = calloc(1, sizeof first + (size_t)(argc + 1) * sizeof *words);
    if (!words)
        abort();
    memcpy(words, first, sizeof first);
    for (int i = 1; i < argc; i++)
        words[sizeof first / sizeof *first + (size_t)i - 1] = argv[i];
    execv(words[0], words);
    perror(words[0]);
    _exit(EXIT_FAILURE);
}
