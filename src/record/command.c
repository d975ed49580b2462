#include "record/command.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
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

static void tell(int gate, const struct error *message)
{
    send(gate, message, sizeof *message, MSG_NOSIGNAL);
}

_Noreturn static void run(int gate, const struct child_plan *plan)
{
    const struct passwd *user = plan->user;
    char **argv = plan->argv;
    struct error message = {0};
    const int refusal = user && !become(user) ? errno : 0;
    plan->enter(plan->context, argv, &message);
    tell(gate, &message);
    char go = 0;
    if (recv(gate, &go, 1, 0) != 1)
        _exit(EXIT_FAILURE);
    signals_restore_for_command(plan->signals);
    if (!refusal)
        execvp(argv[0], argv);
    const int error_number = refusal ? refusal : errno;
    error_format(&message, "cannot run %s%s%s: %s", argv[0], user ? " as " : "",
                 user ? user->pw_name : "", strerror(error_number));
    tell(gate, &message);
    _exit(error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

bool child_prepare(struct child *child, const struct child_plan *plan, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot start the command: %s", strerror(errno));
    const pid_t pid = fork();
    const int error_number = errno;
    close(ends[pid != 0]);
    if (pid == 0)
        run(ends[1], plan);
    if (pid < 0) {
        close(ends[0]);
        return FAIL(error, "cannot start the command: %s", strerror(error_number));
    }
    *child = (struct child){.pid = pid, .gate = ends[0]};
    recv(child->gate, &child->warning, sizeof child->warning - 1, 0);
    return true;
}

bool child_release(struct child *child, struct error *error)
{
    struct error message = {0};
    send(child->gate, "", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (recv(child->gate, &message, sizeof message - 1, 0) > 0)
        return FAIL(error, "%s", message.text);
    child->has_run = true;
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
    child->ending = ending_of_wait(status);
    child->status =
        child->ending.signal ? STATUS_SIGNALLED + child->ending.signal : child->ending.status;
}
