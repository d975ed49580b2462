/* A process may overwrite its arguments with a title, which shows as a first word with spaces in
 * it. Many titles repeat the arguments, so one is believed only in the form that setproctitle
 * gives, "name: text", and only up to its first option or path:
 *
 *     postgres: app shop [local] idle in transaction     all is kept
 *     nginx: master process nginx -g daemon off;         nginx: master process nginx -g <1> <2>
 *     npm exec deploy secret                             npm <1> <2> <3>
 *
 * Even there a word is left out if it has the form of a credential, or if it was left out of the
 * same program's arguments. */
#include "record/proc/command_lines.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "record/proc/proc.h"
#include "record/proc/works_on.h"

/* The maps are emptied at this size, so that a recording can run for days. */
#define REMEMBERED_MAX 65536
#define OPTION_NAME_BYTES_MAX 48
/* Stands for the program of a process that is gone, or has not yet started. */
#define ANY_PROGRAM 0
/* A compiler's source comes after its flags, which in a large project fill pages. */
#define LINE_BYTES_MAX 65536
/* A process that has only just started has yet to open its input, or to create its output. */
#define LOOKS_MAX 4
#define PUNCTUATION "[](){}<>'\",;"

struct word {
    const char *text;
    size_t length;
};

enum kept_part {
    KEPT_ARGUMENTS,
    KEPT_WORKS_ON,
    KEPT_LOOKS,
};

/* One line, as it is being rewritten. */
struct rewriting {
    struct command_lines *lines;
    uint32_t program; /* the inode of its executable, or ANY_PROGRAM */
    int root, folder; /* the process's own, in which its files are looked for */
    bool may_wait;    /* for a disk or a file server, while looking */
    bool is_title;
    struct buffer kept;
};

static struct word after(struct word word, size_t count)
{
    return (struct word){word.text + count, word.length - count};
}

/* The length of the word if it has no such character. */
static size_t place_of(struct word word, char character)
{
    const char *found = memchr(word.text, character, word.length);
    return found ? (size_t)(found - word.text) : word.length;
}

static bool contains(struct word word, char character)
{
    return place_of(word, character) < word.length;
}

static bool begins_with(struct word word, const char *prefix)
{
    return word.length >= strlen(prefix) && memcmp(word.text, prefix, strlen(prefix)) == 0;
}

static bool is_among(char character, const char *set)
{
    return character && strchr(set, character);
}

/* Takes the first word off `rest`. It is empty only if there are no more. */
static struct word next_word(struct word *rest, char separator)
{
    while (rest->length && *rest->text == separator)
        *rest = after(*rest, 1);
    const struct word word = {rest->text, place_of(*rest, separator)};
    *rest = after(*rest, word.length);
    return word;
}

static uint64_t hash_of(struct word word)
{
    return map_hash(word.text, word.length);
}

static uint64_t hash_without_punctuation(struct word word)
{
    while (word.length && is_among(*word.text, PUNCTUATION))
        word = after(word, 1);
    while (word.length && is_among(word.text[word.length - 1], PUNCTUATION))
        word.length--;
    return hash_of(word);
}

/* Another process's argument may lie on a file server that no longer answers, so the kernel is
 * asked only for what it has cached. Before Linux 5.12 there is no way to ask that. */
static int open_path(const struct rewriting *line, const char *path)
{
    const bool is_absolute = *path == '/';
    const int start = is_absolute ? line->root : line->folder;
    const struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                                 .resolve = (is_absolute ? RESOLVE_IN_ROOT : 0) |
                                            (line->may_wait ? 0 : RESOLVE_CACHED)};
    const int fd = (int)syscall(SYS_openat2, start, path, &how, sizeof how);
    const bool is_unsupported = fd < 0 && (errno == ENOSYS || errno == EINVAL || errno == EPERM);
    return is_unsupported ? openat(start, path + strspn(path, "/"), O_PATH | O_CLOEXEC) : fd;
}

/* 0 if there is no such file. */
static mode_t type_of_file(const struct rewriting *line, struct word word)
{
    char path[PATH_MAX];
    if (word.length >= sizeof path)
        return 0;
    *(char *)mempcpy(path, word.text, word.length) = '\0';
    const int fd = open_path(line, path);
    if (fd < 0)
        return 0;
    struct statx status;
    const bool is_known =
        statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0;
    close(fd);
    return is_known ? status.stx_mode & S_IFMT : 0;
}

/* A folder counts only if it is written as a path, since "root" or "test" may be a password too. */
static bool is_file(const struct rewriting *line, struct word word)
{
    const mode_t type = type_of_file(line, word);
    const bool is_written_as_path = contains(word, '/') || *word.text == '.';
    return type && (S_ISREG(type) || is_written_as_path);
}

/* KEY=value, a URL, user:password@host or user/password@host. */
static bool may_be_credential(struct word word)
{
    if (contains(word, '=') || memmem(word.text, word.length, "://", 3))
        return true;
    const char *at = memrchr(word.text, '@', word.length);
    const struct word user = {word.text, at ? (size_t)(at - word.text) : 0};
    return contains(user, ':') || contains(user, '/');
}

/* "127.0.0.1:6379" or "*:6379". */
static bool is_listening_address(struct word word)
{
    size_t dots = 0;
    for (size_t i = 0; i < word.length; i++) {
        if (!is_among(word.text[i], "0123456789.:*"))
            return false;
        dots += word.text[i] == '.';
    }
    return begins_with(word, "*:") || (dots == 3 && contains(word, ':'));
}

/* A random token may begin with two dashes too. It has both capitals and digits, as no name does.
 */
static bool is_option_name(struct word name)
{
    bool has_capital = false;
    bool has_digit = false;
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char character = (unsigned char)name.text[i];
        if (!isalnum(character) && !is_among((char)character, "-_."))
            return false;
        has_capital |= isupper(character) != 0;
        has_digit |= isdigit(character) != 0;
    }
    return name.length <= OPTION_NAME_BYTES_MAX && !(has_capital && has_digit);
}

static void keep(struct rewriting *line, struct word word)
{
    buffer_add(&line->kept, word.text, word.length);
}

/* A title is compared word by word, so each word of a script or a phrase is remembered. */
static void remember_left_out(struct rewriting *line, struct word argument)
{
    struct map *left_out = &line->lines->left_out;
    for (struct word word; (word = next_word(&argument, ' ')).length;) {
        map_put(left_out, line->program, hash_without_punctuation(word), 1);
        if (contains(word, '=')) {
            const struct word value = after(word, place_of(word, '=') + 1);
            map_put(left_out, line->program, hash_without_punctuation(value), 1);
        }
    }
}

static bool was_left_out(const struct rewriting *line, struct word word)
{
    const uint64_t hash = hash_without_punctuation(word);
    return map_get(&line->lines->left_out, line->program, hash) ||
           map_get(&line->lines->left_out, ANY_PROGRAM, hash);
}

static void leave_out(struct rewriting *line, struct word word)
{
    struct command_lines *lines = line->lines;
    uint32_t number = map_get(&lines->numbers, 0, hash_of(word));
    if (!number) {
        number = ++lines->last_number;
        map_put(&lines->numbers, 0, hash_of(word), number);
    }
    buffer_printf(&line->kept, "<%u>", number);
    if (!line->is_title)
        remember_left_out(line, word);
}

static void add_value(struct rewriting *line, struct word value)
{
    const bool is_address_in_title = line->is_title && is_listening_address(value);
    if (!value.length || is_address_in_title || is_file(line, value))
        keep(line, value);
    else
        leave_out(line, value);
}

/* The part of an argument that names an option: "--name=", "--name", "-n", or nothing. What follows
 * a short option's letter may be its value, so "-jar" is cut just as "-psecret" is. */
static struct word option_of(struct word argument)
{
    const struct word none = {argument.text, 0};
    if (begins_with(argument, "--")) {
        const struct word name = {argument.text, place_of(argument, '=')};
        const struct word with_sign = {argument.text, MIN(name.length + 1, argument.length)};
        return is_option_name(name) ? with_sign : none;
    }
    if (!begins_with(argument, "-"))
        return none;
    if (argument.length == 1)
        return argument;
    return isalpha((unsigned char)argument.text[1]) ? (struct word){argument.text, 2} : none;
}

static void add_argument(struct rewriting *line, struct word argument)
{
    const struct word option = option_of(argument);
    buffer_add(&line->kept, " ", 1);
    keep(line, option);
    add_value(line, after(argument, option.length));
}

static void add_program(struct rewriting *line, struct word program)
{
    if (may_be_credential(program))
        add_value(line, program);
    else
        keep(line, program);
}

static bool begins_arguments(struct word word)
{
    return begins_with(word, "-") || begins_with(word, "/") || begins_with(word, "./");
}

static void add_title(struct rewriting *line, struct word title)
{
    const struct word name = next_word(&title, ' ');
    bool is_own_text = name.length && name.text[name.length - 1] == ':';
    line->is_title = true;
    add_program(line, name);
    for (struct word word; (word = next_word(&title, ' ')).length;) {
        is_own_text = is_own_text && !begins_arguments(word);
        const bool is_safe = is_own_text && !may_be_credential(word) && !was_left_out(line, word);
        if (is_safe) {
            buffer_add(&line->kept, " ", 1);
            keep(line, word);
        } else {
            add_argument(line, word);
        }
    }
    line->is_title = false;
}

static void add_safe_words(struct rewriting *line, struct word words)
{
    const struct word first = next_word(&words, '\0');
    if (contains(first, ' ') && !is_file(line, first))
        add_title(line, first);
    else
        add_program(line, first);
    for (struct word word; (word = next_word(&words, '\0')).length;)
        add_argument(line, word);
}

static void add_all_words(struct rewriting *line, struct word words)
{
    keep(line, words);
    VEC_EACH (character, &line->kept)
        if (!*character)
            *character = ' ';
}

/* Only regular files that exist are offered, so this keeps no word that the arguments do not. */
static name_id find_works_on(const struct rewriting *line, struct word words)
{
    struct works_on choice = {0};
    struct word before = next_word(&words, '\0');
    for (struct word word; (word = next_word(&words, '\0')).length; before = word) {
        const bool is_output = before.length == 2 && begins_with(before, "-o");
        if (!begins_with(word, "-") && S_ISREG(type_of_file(line, word)))
            works_on_offer(&choice, word.text, word.length, is_output);
    }
    return names_intern(line->lines->names, works_on_text(&choice).text);
}

/* A process that is gone most likely stayed where it was started. */
static int open_folder(int32_t pid, int32_t forebear, const char *link, const char *own)
{
    int fd = open(label("/proc/%d/%s", pid, link).text, O_PATH | O_CLOEXEC);
    if (fd < 0 && forebear)
        fd = open(label("/proc/%d/%s", forebear, link).text, O_PATH | O_CLOEXEC);
    return fd >= 0 ? fd : open(own, O_PATH | O_CLOEXEC);
}

static uint32_t program_of(int32_t pid)
{
    struct statx status;
    const bool is_known = statx(AT_FDCWD, label("/proc/%d/exe", pid).text, AT_STATX_DONT_SYNC,
                                STATX_INO, &status) == 0;
    return is_known ? (uint32_t)status.stx_ino : ANY_PROGRAM;
}

/* `pid` is 0 for a command that has not yet started. */
static void begin_rewriting(struct rewriting *line, int32_t pid, int32_t forebear)
{
    line->program = program_of(pid);
    line->root = open_folder(pid, forebear, "root", "/");
    line->folder = open_folder(pid, forebear, "cwd", ".");
}

static void end_rewriting(struct rewriting *line)
{
    close(line->root);
    close(line->folder);
    VEC_FREE(&line->kept);
}

static void empty_if_full(struct map *map)
{
    if (map->count >= REMEMBERED_MAX)
        map_free(map);
}

struct command_line command_lines_add(struct command_lines *lines, int32_t pid, int32_t forebear,
                                      const char *words, size_t length)
{
    /* A title is padded to the length of the arguments that it replaced. */
    while (length && (words[length - 1] == '\0' || words[length - 1] == ' '))
        length--;
    const struct word all = {words, length};
    const uint64_t hash = hash_of(all);
    struct command_line kept = {map_get(&lines->kept_lines, KEPT_ARGUMENTS, hash),
                                map_get(&lines->kept_lines, KEPT_WORKS_ON, hash)};
    const uint32_t looks = map_get(&lines->kept_lines, KEPT_LOOKS, hash);
    if (!length || (kept.arguments && (kept.works_on || looks >= LOOKS_MAX)))
        return kept;
    empty_if_full(&lines->kept_lines);
    empty_if_full(&lines->numbers);
    empty_if_full(&lines->left_out);
    struct rewriting line = {.lines = lines};
    begin_rewriting(&line, pid, forebear);
    if (!kept.arguments) {
        (lines->keeps_all ? add_all_words : add_safe_words)(&line, all);
        kept.arguments = names_add(lines->names, buffer_text(&line.kept), line.kept.count);
    }
    kept.works_on = find_works_on(&line, all);
    map_put(&lines->kept_lines, KEPT_LOOKS, hash, looks + 1);
    if (kept.arguments)
        map_put(&lines->kept_lines, KEPT_ARGUMENTS, hash, kept.arguments);
    if (kept.works_on)
        map_put(&lines->kept_lines, KEPT_WORKS_ON, hash, kept.works_on);
    end_rewriting(&line);
    return kept;
}

struct command_line command_lines_read(struct command_lines *lines, int32_t pid)
{
    char words[LINE_BYTES_MAX];
    const int fd = open(label("/proc/%d/cmdline", pid).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct command_line){0};
    const ssize_t length = read(fd, words, sizeof words);
    close(fd);
    return command_lines_add(lines, pid, 0, words, (size_t)MAX(length, 0));
}

/* This also brings the command's files into the kernel's cache, where later looks find them. */
void command_lines_expect(struct command_lines *lines, char *const *argv)
{
    struct buffer words = {0};
    struct rewriting line = {lines, .may_wait = true};
    for (; *argv; argv++)
        buffer_add(&words, *argv, strlen(*argv) + 1);
    begin_rewriting(&line, 0, 0);
    add_safe_words(&line, (struct word){buffer_text(&words), words.count});
    end_rewriting(&line);
    VEC_FREE(&words);
}

void command_lines_free(struct command_lines *lines)
{
    map_free(&lines->kept_lines);
    map_free(&lines->numbers);
    map_free(&lines->left_out);
}
