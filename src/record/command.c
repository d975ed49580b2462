#include "record/command.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

static bool become(const struct passwd *user)
{
    setenv("HOME", user->pw_dir, true);
    setenv("USER", user->pw_name, true);
    setenv("LOGNAME", user->pw_name, true);
    return initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(user->pw_uid) == 0;
}

static void tell(int gate, const struct error *message)
{
    send(gate, message, sizeof *message, MSG_NOSIGNAL);
}

_Noreturn static void run(int gate, char **argv, const struct passwd *user,
                          const struct preload_host *library, const sigset_t *mask)
{
    struct error message = {0};
    const int refusal = user && !become(user) ? errno : 0;
    if (library)
        preload_host_inject(library, &message);
    tell(gate, &message);
    char go = 0;
    if (recv(gate, &go, 1, 0) != 1)
        _exit(EXIT_FAILURE);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (!refusal)
        execvp(argv[0], argv);
    const int error_number = refusal ? refusal : errno;
    error_format(&message, "cannot run %s%s%s: %s", argv[0], user ? " as " : "",
                 user ? user->pw_name : "", strerror(error_number));
    tell(gate, &message);
    _exit(error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

bool child_prepare(struct child *child, char **argv, const struct passwd *user,
                   const struct preload_host *library, const sigset_t *mask, struct error *warning,
                   struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot start the command: %s", strerror(errno));
    const pid_t pid = fork();
    const int error_number = errno;
    close(ends[pid != 0]);
    if (pid == 0)
        run(ends[1], argv, user, library, mask);
    if (pid < 0) {
        close(ends[0]);
        return FAIL(error, "cannot start the command: %s", strerror(error_number));
    }
    *child = (struct child){.pid = pid, .gate = ends[0]};
    struct error message = {0};
    if (recv(child->gate, &message, sizeof message - 1, 0) > 0 && *message.text)
        *warning = message;
    return true;
}

bool child_release(struct child *child, struct error *error)
{
    struct error message = {0};
    send(child->gate, "", 1, MSG_NOSIGNAL);
    /* exec closes its end. */
    return recv(child->gate, &message, sizeof message - 1, 0) <= 0 ||
           FAIL(error, "%s", message.text);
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
    child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
