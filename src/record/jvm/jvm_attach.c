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
#include <unistd.h>

#include "base/buffer.h"
#include "base/nanos.h"
#include "record/jvm/agent/ring.h"
#include "record/libraries.h"
#include "record/proc/proc.h"
#include "symbols/perf_map.h"

#define PATIENCE (5 * SECOND)
#define RETRY_MICROSECONDS 5000

struct target {
    int32_t pid;
    struct temporary_folder folder;
};

/* -1 unless it is the process itself that listens. */
static int connect_to(const struct target *target)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct label name = label(".java_pid%d", target->folder.inner_pid);
    const struct timeval limit = {.tv_sec = PATIENCE / SECOND};
    struct stat status;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (fstatat(target->folder.fd, name.text, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISSOCK(status.st_mode))
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.32s", target->folder.fd,
             name.text);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    const bool has_limits = setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
                            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0;
    const bool is_connected =
        has_limits && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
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

/* The JVM starts this thread when the handler of SIGQUIT is its own. */
static bool has_signal_dispatcher(int32_t pid)
{
    struct ids tids = {0};
    struct proc_text name;
    bool found = false;
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        found = found || (proc_read(&name, "/proc/%d/task/%d/comm", pid, *tid) &&
                          strncmp(name.text, "Signal ", strlen("Signal ")) == 0);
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

/* On SIGQUIT a JVM listens if it finds this file, and otherwise prints all its stacks. */
static bool ask_to_listen(const struct target *target, struct error *error)
{
    const struct label request = label(".attach_pid%d", target->folder.inner_pid);
    if (mentions(target->pid, "cmdline", "+DisableAttachMechanism") ||
        mentions(target->pid, "environ", "+DisableAttachMechanism"))
        return FAIL(error, "it runs with -XX:+DisableAttachMechanism");
    if (!catches_quit(target->pid) || !has_signal_dispatcher(target->pid))
        return FAIL(error,
                    "it has no attach socket, and does not catch the signal that asks for one");
    const int file = openat(target->folder.fd, request.text,
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return FAIL(error, "cannot make %s in its /tmp: %s", request.text, strerror(errno));
    close(file);
    const nanos deadline = kill(target->pid, SIGQUIT) == 0 ? nanos_now() + PATIENCE : 0;
    int fd = -1;
    while ((fd = connect_to(target)) < 0 && nanos_now() < deadline)
        usleep(RETRY_MICROSECONDS);
    unlinkat(target->folder.fd, request.text, 0);
    return fd >= 0 ? close(fd) == 0 : FAIL(error, "it did not open its attach socket");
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
    const int fd = connect_to(target);
    if (fd >= 0)
        close(fd);
    else if (!ask_to_listen(target, error))
        return false;
    return (sees_same_file(target->pid, path) && load(target, path)) || load_copy(target, path) ||
           FAIL(error, "it refused, as it does with -XX:-EnableDynamicAgentLoading");
}

static void attach_to(int32_t pid, struct error *error)
{
    const struct target target = {pid, temporary_folder_of(pid)};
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
