#include "record/jvm/jvm_attach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/nanos.h"
#include "record/detached.h"
#include "record/jvm/agent/ring.h"
#include "record/libraries.h"
#include "record/proc/proc.h"
#include "symbols/perf_map.h"

#define PATIENCE (5 * SECOND)
#define RETRY_MICROSECONDS 5000
#define LATE_RETRY_MICROSECONDS 200000

struct target {
    int32_t pid;
    struct temporary_folder folder;
    uid_t user; /* its effective ids */
    gid_t group;
};

/* `key` names a line of its status, which has the real id and then the effective one. */
static uint32_t effective_id(int32_t pid, const char *key)
{
    struct proc_text status;
    proc_read(&status, "/proc/%d/status", pid);
    const char *line = strstr(status.text, label("\n%s:\t", key).text);
    const char *second = line ? strchr(strchr(line, '\t') + 1, '\t') : NULL;
    return second ? (uint32_t)strtoul(second, NULL, 10) : 0;
}

/* JDK 8 listens only to its own user and group, even if root asks. A socket has the ids of whoever
 * connects it, so a child that has taken the JVM's does that. */
static bool connect_as_owner(const struct target *target, int fd, const struct sockaddr_un *address)
{
    const struct sockaddr *to = (const struct sockaddr *)address;
    if (geteuid() != 0 || (target->user == 0 && target->group == getegid()))
        return connect(fd, to, sizeof *address) == 0;
    const pid_t child = fork();
    if (child == 0)
        _exit(setegid(target->group) != 0 || seteuid(target->user) != 0 ||
              connect(fd, to, sizeof *address) != 0);
    int status = 1;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static bool has_socket(const struct target *target, struct label *name)
{
    struct stat status;
    *name = label(".java_pid%d", target->folder.inner_pid);
    return fstatat(target->folder.fd, name->text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISSOCK(status.st_mode);
}

/* -1 unless it is the process itself that listens. */
static int connect_to(const struct target *target)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct label name;
    const struct timeval limit = {.tv_sec = PATIENCE / SECOND};
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (!has_socket(target, &name))
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.32s", target->folder.fd,
             name.text);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    const bool has_limits = setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
                            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
    const bool is_connected = has_limits && connect_as_owner(target, fd, &address);
    const bool is_peer_known =
        is_connected && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    if (is_peer_known && peer.pid == target->pid)
        return fd;
    close(fd);
    return -1;
}

static bool catches_quit(int32_t pid)
{
    struct proc_text status;
    proc_read(&status, "/proc/%d/status", pid);
    const char *caught = strstr(status.text, "\nSigCgt:");
    return caught && strtoull(caught + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1;
}

static bool has_thread(int32_t pid, const char *prefix)
{
    struct ids tids = {0};
    struct proc_text name;
    bool found = false;
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        found = found || (proc_read(&name, "/proc/%d/task/%d/comm", pid, *tid) &&
                          strncmp(name.text, prefix, strlen(prefix)) == 0);
    VEC_FREE(&tids);
    return found;
}

static bool mentions(int32_t pid, const char *file, const char *text)
{
    FILE *words = fopen(label("/proc/%d/%s", pid, file).text, "re");
    char *word = NULL;
    bool found = false;
    for (size_t room = 0; words && !found && getdelim(&word, &room, '\0', words) > 0;)
        found = strstr(word, text);
    free(word);
    if (words)
        fclose(words);
    return found;
}

static bool is_stopped(int32_t pid)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", pid);
    const char state = *proc_stat_field(&stat, STAT_STATE);
    return state == 'T' || state == 't';
}

/* Only JDK 8 and older keep their libraries in a folder for the architecture. */
static bool is_jdk_8(int32_t pid)
{
    return mentions(pid, "maps", "/lib/amd64/server/") ||
           mentions(pid, "maps", "/lib/aarch64/server/");
}

/* A JVM that takes SIGQUIT for anything but a request to listen prints all its stacks, or dies. */
static bool check_signal_is_safe(int32_t pid, struct error *error)
{
    if (mentions(pid, "cmdline", "+DisableAttachMechanism") ||
        mentions(pid, "environ", "+DisableAttachMechanism"))
        return FAIL(error, "it runs with -XX:+DisableAttachMechanism");
    /* The JVM starts that thread when the handler of SIGQUIT is its own. */
    if (!catches_quit(pid) || !has_thread(pid, "Signal "))
        return FAIL(error,
                    "it has no attach socket, and does not catch the signal that asks for one");
    if (is_jdk_8(pid) && has_thread(pid, "Attach "))
        return FAIL(error, "its attach socket has been removed, and JDK 8 makes no other");
    return true;
}

static bool listens(const struct target *target)
{
    const int fd = connect_to(target);
    return fd >= 0 && close(fd) == 0;
}

/* A JVM that was stopped or frozen before it took the signal looks for the request when it goes on,
 * however late that is. So a process of its own removes the request then. */
static void remove_request_later(const struct target *target, const char *request)
{
    const pid_t child = fork();
    if (child == 0 && detached_prepare("ww-attach", target->folder.fd, -1) && fork() == 0) {
        while (!listens(target) && !proc_has_ended(target->pid))
            usleep(LATE_RETRY_MICROSECONDS);
        unlinkat(target->folder.fd, request, 0);
    }
    if (child == 0)
        _exit(EXIT_SUCCESS);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

/* On SIGQUIT a JVM listens if it finds this file, and JDK 8 only if the file is its own user's. */
static bool ask_to_listen(const struct target *target, struct error *error)
{
    const struct label request = label(".attach_pid%d", target->folder.inner_pid);
    if (!check_signal_is_safe(target->pid, error))
        return false;
    const int file = openat(target->folder.fd, request.text,
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return FAIL(error, "cannot make %s in its /tmp: %s", request.text, strerror(errno));
    const bool is_asked =
        fchown(file, target->user, (gid_t)-1) == 0 && kill(target->pid, SIGQUIT) == 0;
    close(file);
    const nanos deadline = nanos_now() + PATIENCE;
    bool is_listening = false;
    while (is_asked && !(is_listening = listens(target)) && !is_stopped(target->pid) &&
           nanos_now() < deadline)
        usleep(RETRY_MICROSECONDS);
    if (is_asked && !is_listening)
        remove_request_later(target, request.text);
    else
        unlinkat(target->folder.fd, request.text, 0);
    return is_listening || FAIL(error, "it did not open its attach socket");
}

/* The answer is the command's status, and then the agent's, which newer JVMs put into words. */
static bool load(const struct target *target, const char *path)
{
    const char *const words[] = {"1", "load", path, "true", ""};
    const int fd = connect_to(target);
    char answer[64] = "";
    bool sent = fd >= 0;
    for (size_t i = 0; sent && i < COUNT_OF(words); i++)
        sent = send(fd, words[i], strlen(words[i]) + 1, MSG_NOSIGNAL) > 0;
    const bool answered = sent && recv(fd, answer, sizeof answer - 1, MSG_WAITALL) > 0;
    if (fd >= 0)
        close(fd);
    return answered &&
           (strcmp(answer, "0\nreturn code: 0\n") == 0 || strcmp(answer, "0\n0\n") == 0);
}

/* For a JVM that cannot reach our file: in a container, or as a user who may not read it. */
static bool load_copy(const struct target *target, const char *path)
{
    const struct label name = label(".whywait-%d-" JVM_AGENT_FILE, getpid());
    const mode_t mode = S_IRUSR | S_IRGRP | S_IROTH;
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    const int to = openat(target->folder.fd, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    struct stat status;
    const bool are_open = from >= 0 && to >= 0 && fstat(from, &status) == 0;
    const bool is_copied =
        are_open && sendfile(to, from, NULL, (size_t)status.st_size) == status.st_size;
    const bool loaded =
        is_copied && fchmod(to, mode) == 0 && load(target, label("/tmp/%s", name.text).text);
    if (from >= 0)
        close(from);
    if (to >= 0) {
        close(to);
        unlinkat(target->folder.fd, name.text, 0);
    }
    return loaded;
}

static bool sees_same_file(int32_t pid, const char *path)
{
    struct buffer inside = {0};
    struct stat ours;
    struct stat its;
    buffer_printf(&inside, "/proc/%d/root%s", pid, path);
    const bool same = stat(path, &ours) == 0 && stat(inside.items, &its) == 0 &&
                      ours.st_dev == its.st_dev && ours.st_ino == its.st_ino;
    VEC_FREE(&inside);
    return same;
}

static bool attach(const struct target *target, const char *path, struct error *error)
{
    if (is_stopped(target->pid))
        return FAIL(error, "it is stopped");
    if (!listens(target) && !ask_to_listen(target, error))
        return false;
    return (sees_same_file(target->pid, path) && load(target, path)) || load_copy(target, path) ||
           FAIL(error, "it refused, as it does with -XX:-EnableDynamicAgentLoading");
}

static void attach_to(int32_t pid, struct error *error)
{
    const struct target target = {pid, temporary_folder_of(pid), effective_id(pid, "Uid"),
                                  effective_id(pid, "Gid")};
    char *path = libraries_find(JVM_AGENT_FILE);
    bool done = false;
    if (!path)
        error_format(error, "whywait was built without it, for lack of the JDK's headers");
    else if (target.folder.fd < 0)
        error_format(error, "cannot reach its /tmp");
    else
        done = attach(&target, path, error);
    if (!done)
        error_blame(error, label("cannot load the agent into JVM %d", pid).text);
    if (target.folder.fd >= 0)
        close(target.folder.fd);
    free(path);
}

void jvm_attach_all(const struct ids *pids, struct error *warning)
{
    bool any = false;
    VEC_EACH (pid, pids) {
        if (mentions(*pid, "maps", "/libjvm.so")) {
            attach_to(*pid, warning);
            any = true;
        }
    }
    if (!any)
        error_format(warning, "--agent is for a JVM, and none is being recorded");
}
