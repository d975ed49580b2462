#include "ui/term.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/progress.h"

#define ESCAPE_DELAY_MS 25

static SCREEN *screen;
static FILE *keyboard;

void term_close(void)
{
    if (screen) {
        endwin();
        delscreen(screen);
    }
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
    screen = NULL;
    keyboard = NULL;
}

static void on_fatal_signal(int number)
{
    if (screen)
        endwin(); /* not safe in a handler, but the process is lost and the terminal need not be */
    raise(number);
}

static void restore_on_every_exit(void)
{
    static const int FATAL[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                SIGABRT, SIGQUIT, SIGPIPE, SIGXCPU};
    const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(FATAL); i++)
        sigaction(FATAL[i], &action, NULL);
    atexit(term_close);
}

bool term_open(struct error *error)
{
    /* Standard input may have been the trace. */
    keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard)
        return FAIL(error, "cannot read keys: %s; try: whywait report", strerror(errno));
    /* Servers often lack the entry for a newer terminal, and all of those speak xterm. */
    screen = newterm(NULL, stdout, keyboard);
    if (!screen)
        screen = newterm("xterm", stdout, keyboard);
    if (!screen || !tigetstr("cup")) {
        term_close();
        return FAIL(error,
                    "this terminal cannot move its cursor; set TERM, or try: whywait report");
    }
    restore_on_every_exit();
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    return true;
}

int term_key(bool wait)
{
    /* Blocked except inside ppoll, so that none can slip in between looking and sleeping. */
    sigset_t wakers;
    sigset_t usual;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGINT);
    sigaddset(&wakers, SIGTERM);
    sigaddset(&wakers, SIGHUP);
    sigaddset(&wakers, SIGWINCH);
    sigprocmask(SIG_BLOCK, &wakers, &usual);
    struct pollfd input = {.fd = fileno(keyboard), .events = POLLIN};
    int key = TERM_CLOSED;
    while (!progress_signal() && !(input.revents & (POLLHUP | POLLERR | POLLNVAL))) {
        key = getch();
        if (key != ERR || !wait)
            break;
        key = TERM_CLOSED;
        ppoll(&input, 1, NULL, &usual);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return key;
}
