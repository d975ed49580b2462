#include "record/command.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool become(const struct passwd *user)
{
    setenv("HOME", user->pw_dir, true);
    setenv("USER", user->pw_name, true);
    setenv("LOGNAME", user->pw_name, true);
    return initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(user->pw_uid) == 0;
}

static bool is_32_bit(const char *path)
{
    unsigned char head[EI_NIDENT] = {0};
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool known = fd >= 0 && read(fd, head, sizeof head) == sizeof head;
    if (fd >= 0)
        close(fd);
    return known && memcmp(head, ELFMAG, SELFMAG) == 0 && head[EI_CLASS] == ELFCLASS32;
}

/* Of the file that execvp will choose. */
static bool has_other_word_size(const char *name)
{
    if (strchr(name, '/'))
        return is_32_bit(name);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        const int length = (int)strcspn(folder, ":");
        const struct label path = label("%.*s%s%s", length, folder, length ? "/" : "", name);
        if (access(path.text, X_OK) == 0)
            return is_32_bit(path.text);
        folder += length + (folder[length] == ':');
    }
    return false;
}

static void tell(int gate, const struct error *message)
{
    send(gate, message, sizeof *message, MSG_NOSIGNAL);
}

_Noreturn static void run(int gate, char **argv, const struct passwd *user,
                          const struct preload_host *library, const struct signals *signals)
{
    struct error message = {0};
    const int refusal = user && !become(user) ? errno : 0;
    if (library && has_other_word_size(argv[0]))
        error_format(&message, "%s is a 32-bit program, which cannot load the preload library",
                     argv[0]);
    else if (library)
        preload_host_inject(library, &message);
    tell(gate, &message);
    char go = 0;
    if (recv(gate, &go, 1, 0) != 1)
        _exit(EXIT_FAILURE);
    signals_restore_for_command(signals);
    if (!refusal)
        execvp(argv[0], argv);
    const int error_number = refusal ? refusal : errno;
    error_format(&message, "cannot run %s%s%s: %s", argv[0], user ? " as " : "",
                 user ? user->pw_name : "", strerror(error_number));
    tell(gate, &message);
    _exit(error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

bool child_prepare(struct child *child, char **argv, const struct passwd *user,
                   const struct preload_host *library, const struct signals *signals,
                   struct error *warning, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot start the command: %s", strerror(errno));
    const pid_t pid = fork();
    const int error_number = errno;
    close(ends[pid != 0]);
    if (pid == 0)
        run(ends[1], argv, user, library, signals);
    if (pid < 0) {
        close(ends[0]);
        return FAIL(error, "cannot start the command: %s", strerror(error_number));
    }
    *child = (struct child){.pid = pid, .gate = ends[0]};
    struct error message = {0};
    if (recv(child->gate, &message, sizeof message - 1, 0) > 0 && *message.text)
        *warning = message;
    child->loads_library = library && !*message.text;
    return true;
}

bool child_release(struct child *child, struct error *error)
{
    struct error message = {0};
    send(child->gate, "", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (recv(child->gate, &message, sizeof message - 1, 0) > 0)
        return FAIL(error, "%s", message.text);
    child->runs_with_library = child->loads_library;
    return true;
}

bool child_has_exited(const struct child *child)
{
    siginfo_t info = {0};
    return child->reaped ||
           (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            info.si_pid);
}

void child_reap(struct child *child)
{
    int status = 0;
    if (!child->pid || child->reaped)
        return;
    close(child->gate);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->reaped = true;
    child->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
