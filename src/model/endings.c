#include "model/endings.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/libiberty.h"

struct process_end ending_of_wait(int status)
{
    return (struct process_end){.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                                .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0};
}

bool ending_is_crash(struct process_end ending)
{
    static const uint8_t FAULTS[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
    return memchr(FAULTS, ending.signal, sizeof FAULTS);
}

struct label signal_name(int number)
{
    const char *name = number <= signo_max() ? strsigno(number) : NULL;
    return name && strncmp(name, "SIG", 3) == 0 ? label("%s", name) : label("signal %d", number);
}
