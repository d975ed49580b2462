/* Keeps the library out of programs that could not load it, where glibc's loader would complain on
 * their standard error: in a chroot or a container, as a user who may not read it, in a sandbox, or
 * of another word size. They get the environment without the library's path in LD_PRELOAD.
 *
 * These wrappers can run in a child of vfork, so they change nothing but their own stack. */
#include <alloca.h>
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/preload/library/confinement.h"
#include "record/preload/library/files.h"
#include "record/preload/library/strings.h"

#define VARIABLE "LD_PRELOAD="
/* A longer candidate in a search of PATH is not examined. */
#define CANDIDATE_BYTES 256

/* Where an environment names this library. */
struct mention {
    size_t entry;      /* its index */
    size_t start, end; /* within that entry */
};

static bool is_separator(char letter)
{
    return letter == '\0' || letter == ':' || letter == ' ';
}

static bool find_mention(char *const *environment, struct mention *mention)
{
    const char *own = real_own_path();
    for (size_t i = 0; *own && environment && environment[i]; i++) {
        const char *list = string_after(environment[i], VARIABLE);
        for (const char *at = list; at && *at; at++) {
            const char *end = at == list || is_separator(at[-1]) ? string_after(at, own) : NULL;
            if (end && is_separator(*end)) {
                *mention = (struct mention){i, (size_t)(at - environment[i]),
                                            (size_t)(end - environment[i]) + (*end != '\0')};
                return true;
            }
        }
    }
    return false;
}

static bool has_other_word_size(const char *path)
{
    char head[EI_NIDENT] = "";
    return file_allows(path, X_OK) && file_read_start(path, head, sizeof head) == sizeof head &&
           string_after(head, ELFMAG) && head[EI_CLASS] != ELFCLASS64;
}

static bool found_has_other_word_size(const char *name)
{
    if (string_file_name(name) != name)
        return has_other_word_size(name);
    const char *folder = NULL;
    for (char **entry = environ; entry && *entry && !folder; entry++)
        folder = string_after(*entry, "PATH=");
    const size_t name_bytes = string_length(name, CANDIDATE_BYTES) + 1;
    for (size_t length = 0; folder && *folder; folder += length + (folder[length] == ':')) {
        char path[CANDIDATE_BYTES];
        for (length = 0; folder[length] && folder[length] != ':';)
            length++;
        if (length + 1 + name_bytes > sizeof path)
            continue;
        string_copy(string_copy(string_copy(path, folder, length), "/", length > 0), name,
                    name_bytes);
        if (file_allows(path, X_OK))
            return has_other_word_size(path);
    }
    return false;
}

enum lookup {
    BY_PATH,
    BY_SEARCH,
    UNNAMED, /* the program is given by a descriptor, or is the shell */
};

static bool must_stay_out(const char *program, enum lookup lookup, char *const *environment,
                          struct mention *mention)
{
    if (!find_mention(environment, mention))
        return false;
    const int saved = errno;
    const bool must = confinement.sandboxed || !file_allows(real_own_path(), R_OK) ||
                      (lookup == BY_PATH && has_other_word_size(program)) ||
                      (lookup == BY_SEARCH && found_has_other_word_size(program));
    errno = saved;
    return must;
}

static size_t count_entries(char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

static size_t copy_bytes(char *const *environment, const struct mention *mention)
{
    return (count_entries(environment) + 1) * sizeof *environment +
           string_length(environment[mention->entry], SIZE_MAX) + 1;
}

/* `to` may be `entry` itself. Returns whether any other library is left in it. */
static bool cut_mention(char *to, const char *entry, const struct mention *mention)
{
    const char *rest = entry + mention->end;
    string_copy(string_copy(to, entry, mention->start), rest, string_length(rest, SIZE_MAX) + 1);
    return to[sizeof VARIABLE - 1];
}

static char *const *copy_without(char *const *environment, const struct mention *mention,
                                 char **copy)
{
    char *shorter = (char *)(copy + count_entries(environment) + 1);
    const bool others_remain = cut_mention(shorter, environment[mention->entry], mention);
    size_t count = 0;
    for (size_t i = 0; environment[i]; i++)
        if (i != mention->entry || others_remain)
            copy[count++] = i == mention->entry ? shorter : environment[i];
    copy[count] = NULL;
    return copy;
}

/* The environment to give `program`. A copy lasts until the wrapper returns. */
#define SUITED(environment, program, lookup)                                                       \
    __extension__({                                                                                \
        struct mention mention;                                                                    \
        void *room = must_stay_out(program, lookup, environment, &mention)                         \
                         ? alloca(copy_bytes(environment, &mention))                               \
                         : NULL;                                                                   \
        room ? copy_without(environment, &mention, room) : (environment);                          \
    })

static int exec_path(const char *path, char *const *words, char *const *environment)
{
    return REAL(execve)(path, words, SUITED(environment, path, BY_PATH));
}

static int exec_search(const char *name, char *const *words)
{
    char *const *suited = SUITED(environ, name, BY_SEARCH);
    return suited == environ ? REAL(execvp)(name, words) : REAL(execvpe)(name, words, suited);
}

EXPORT int execve(const char *path, char *const words[], char *const environment[])
{
    return exec_path(path, words, environment);
}

EXPORT int execv(const char *path, char *const words[])
{
    char *const *suited = SUITED(environ, path, BY_PATH);
    return suited == environ ? REAL(execv)(path, words) : REAL(execve)(path, words, suited);
}

EXPORT int execvp(const char *name, char *const words[])
{
    return exec_search(name, words);
}

EXPORT int execvpe(const char *name, char *const words[], char *const environment[])
{
    return REAL(execvpe)(name, words, SUITED(environment, name, BY_SEARCH));
}

EXPORT int fexecve(int fd, char *const words[], char *const environment[])
{
    return REAL(fexecve)(fd, words, SUITED(environment, "", UNNAMED));
}

/* NOLINTNEXTLINE(readability-redundant-declaration): glibc declares it only from 2.34 on. */
EXPORT int execveat(int folder, const char *path, char *const words[], char *const environment[],
                    int flags);

EXPORT int execveat(int folder, const char *path, char *const words[], char *const environment[],
                    int flags)
{
    return REAL(execveat)(folder, path, words, SUITED(environment, "", UNNAMED), flags);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *how, char *const words[], char *const environment[])
{
    return REAL(posix_spawn)(pid, path, actions, how, words, SUITED(environment, path, BY_PATH));
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *how, char *const words[],
                        char *const environment[])
{
    return REAL(posix_spawnp)(pid, name, actions, how, words, SUITED(environment, name, BY_SEARCH));
}

/* `list` has the words after the first, a null pointer, and then perhaps an environment. */
static int exec_list(const char *program, enum lookup lookup, bool has_environment,
                     const char *first, va_list list)
{
    size_t count = 1;
    va_list again;
    va_copy(again, list);
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    va_end(again);
    char **words = alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i ? va_arg(list, char *) : (char *)first;
    char *const *environment = has_environment ? va_arg(list, char *const *) : environ;
    return lookup == BY_SEARCH ? exec_search(program, words)
                               : exec_path(program, words, environment);
}

#define LIST_EXEC(name, lookup, has_environment)                                                   \
    EXPORT int name(const char *program, const char *first, ...)                                   \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        const int result = exec_list(program, lookup, has_environment, first, list);               \
        va_end(list);                                                                              \
        return result;                                                                             \
    }
LIST_EXEC(execl, BY_PATH, false)
LIST_EXEC(execle, BY_PATH, true)
LIST_EXEC(execlp, BY_SEARCH, false)

/* These two take no environment, so the process's own has to change. */
static void prepare_shell(void)
{
    struct mention mention;
    if (must_stay_out("", UNNAMED, environ, &mention))
        cut_mention(environ[mention.entry], environ[mention.entry], &mention);
}

EXPORT int system(const char *command)
{
    prepare_shell();
    return REAL(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    prepare_shell();
    return REAL(popen)(command, mode);
}
