#include "record/signals.h"

#include <string.h>

#include "base/mem.h"

static sigset_t ignored_at_start;

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* It runs before main, which sets handlers of its own. */
__attribute__((constructor)) static void note_ignored(void)
{
    sigemptyset(&ignored_at_start);
    for (int number = 1; number < NSIG; number++)
        if (is_ignored(number))
            sigaddset(&ignored_at_start, number);
}

void signals_hold(struct signals *signals)
{
    /* These do not end a process, or else report a fault of our own. */
    static const int LEFT_ALONE[] = {SIGCONT,  SIGTSTP, SIGTTIN, SIGTTOU, SIGURG,
                                     SIGWINCH, SIGSEGV, SIGBUS,  SIGILL,  SIGFPE};
    signal(SIGCHLD, SIG_DFL);
    sigfillset(&signals->held);
    for (size_t i = 0; i < COUNT_OF(LEFT_ALONE); i++)
        sigdelset(&signals->held, LEFT_ALONE[i]);
    for (int number = 1; number < NSIG; number++)
        if (is_ignored(number))
            sigdelset(&signals->held, number);
    sigprocmask(SIG_BLOCK, &signals->held, &signals->usual_mask);
}

bool signals_await(struct signals *signals, pid_t command, nanos time)
{
    siginfo_t info;
    const int number =
        sigtimedwait(&signals->held, &info, &(struct timespec){time / SECOND, time % SECOND});
    if (number <= 0 || number == SIGCHLD || number == SIGPIPE)
        return false;
    signals->last = number;
    signals->typed = info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    const bool from_command = info.si_code == SI_USER && info.si_pid == command;
    /* SIGXCPU is about our own limit. */
    if (command && !signals->typed && !from_command && number != SIGXCPU)
        kill(command, number);
    return true;
}

void signals_release(const struct signals *signals)
{
    sigprocmask(SIG_SETMASK, &signals->usual_mask, NULL);
}

void signals_restore_for_command(const struct signals *signals)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&ignored_at_start, number) == 1 ? SIG_IGN : SIG_DFL);
    signals_release(signals);
}
