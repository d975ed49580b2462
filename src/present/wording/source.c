#include "present/wording/source.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"

#define SOURCE_MAX_BYTES (64 << 20)
#define TAB_STOP 4
#define NOBODY 65534
#define GROUPS_MAX 256

/* What decides which files a thread may open. */
struct file_rights {
    uid_t user;
    gid_t group;
    gid_t groups[GROUPS_MAX];
    int group_count;
};

/* Those of the user who ran sudo; or, for root itself, those that anybody has. */
static struct file_rights invoking_rights(void)
{
    const char *uid = getenv("SUDO_UID");
    const uid_t invoker = uid ? (uid_t)strtoul(uid, NULL, 10) : 0;
    const struct passwd *user = invoker ? getpwuid(invoker) : NULL;
    if (!user)
        return (struct file_rights){.user = invoker ? invoker : NOBODY, .group = NOBODY};
    struct file_rights rights = {user->pw_uid, user->pw_gid, .group_count = GROUPS_MAX};
    getgrouplist(user->pw_name, user->pw_gid, rights.groups, &rights.group_count);
    rights.group_count = MIN(rights.group_count, GROUPS_MAX);
    return rights;
}

/* For this thread alone, which the C library's setgroups would not be. Returns whether the user
 * changed; a user namespace may refuse, as it may the groups. */
static bool take_rights(const struct file_rights *rights)
{
    syscall(SYS_setgroups, rights->group_count, rights->groups);
    setfsgid(rights->group);
    setfsuid(rights->user);
    return (uid_t)setfsuid((uid_t)-1) == rights->user;
}

/* A trace can name any path, and opening a device or a file of /proc can block or do harm. */
static int open_plain(const char *path)
{
    struct stat status;
    const bool plain = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                       status.st_size < SOURCE_MAX_BYTES;
    return plain ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
}

/* A trace must not make root print a private file. The kernel judges, folders and all. */
static int open_as_invoker(const char *path)
{
    if (geteuid() != 0)
        return open_plain(path);
    const struct file_rights invoker = invoking_rights();
    struct file_rights own = {.group = getegid()};
    own.group_count = getgroups(GROUPS_MAX, own.groups);
    const int fd = own.group_count >= 0 && take_rights(&invoker) ? open_plain(path) : -1;
    take_rights(&own);
    return fd;
}

/* `folder` is one that the user named and so vouches for, or "". */
static FILE *open_at(const char *folder, const char *tail, struct excerpt *excerpt)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%s%s", folder, *folder ? "/" : "", tail);
    char *whole = realpath(path.items, NULL);
    VEC_FREE(&path);
    const int fd = !whole ? -1 : *folder ? open_plain(whole) : open_as_invoker(whole);
    if (fd < 0) {
        free(whole);
        return NULL;
    }
    excerpt->path = whole;
    return mem_check(fdopen(fd, "r"));
}

/* Root chose the folder that it works in, so a file there is judged by its own mode alone. */
static bool is_public_and_here(const char *name)
{
    struct stat status;
    return !getenv("SUDO_UID") && !strchr(name, '/') && lstat(name, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_mode & S_IROTH;
}

static FILE *find(const char *folder, const char *name, struct excerpt *excerpt)
{
    for (const char *tail = name; folder && *tail; tail = strchrnul(tail + 1, '/')) {
        FILE *file = strstr(tail, "../") ? NULL : open_at(folder, tail, excerpt);
        if (file)
            return file;
    }
    return open_at(is_public_and_here(name) ? "." : "", name, excerpt);
}

static struct label expanded(const char *line)
{
    struct label text = {0};
    for (size_t used = 0; *line && !strchr("\r\n", *line) && used + TAB_STOP < sizeof text.text;
         line++)
        do
            text.text[used++] = *line == '\t' ? ' ' : *line;
        while (*line == '\t' && used % TAB_STOP);
    return text;
}

void source_read(const struct analysis *analysis, stack_id stack, uint32_t around,
                 struct excerpt *excerpt)
{
    const struct frame *frame = stack ? stacks_frame(&analysis->trace->stacks, stack) : NULL;
    *excerpt = (struct excerpt){0};
    if (!frame || !frame->file || !frame->line)
        return;
    FILE *file =
        find(analysis->source_folder, names_text(&analysis->trace->names, frame->file), excerpt);
    excerpt->first = frame->line > around ? frame->line - around : 1;
    char *line = NULL;
    size_t room = 0;
    for (uint64_t number = 1;
         file && number <= (uint64_t)frame->line + around && getline(&line, &room, file) >= 0;
         number++)
        if (number >= excerpt->first)
            VEC_PUSH(&excerpt->lines, expanded(line));
    free(line);
    if (file)
        fclose(file);
    if (excerpt->first + excerpt->lines.count <= frame->line) /* it is some other file */
        source_free(excerpt);
}

void source_free(struct excerpt *excerpt)
{
    free(excerpt->path);
    VEC_FREE(&excerpt->lines);
    excerpt->path = NULL;
}
