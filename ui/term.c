#include "ui/term.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/progress.h"

#define ESCAPE_DELAY_MS 25

static SCREEN *screen;
static FILE *keyboard;
static int typed_ahead[256];
static size_t typed_count;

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
    static bool registered;
    if (!registered)
        registered = atexit(term_close) == 0;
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

bool term_is_usable(void)
{
    const char *name = getenv("TERM");
    const bool is_in_front = tcgetpgrp(STDIN_FILENO) == getpgrp();
    return isatty(STDOUT_FILENO) && is_in_front && name && strcmp(name, "dumb") != 0;
}

static int read_key(nanos patience)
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
        if (key != ERR || !patience)
            break;
        key = TERM_CLOSED;
        if (ppoll(&input, 1, &(struct timespec){patience / SECOND, patience % SECOND}, &usual) == 0)
            patience = 0;
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return key;
}

int term_key(nanos patience)
{
    if (typed_count == 0)
        return read_key(patience);
    const int key = typed_ahead[0];
    memmove(typed_ahead, typed_ahead + 1, --typed_count * sizeof *typed_ahead);
    return key;
}

bool term_escape_pressed(void)
{
    for (int key; (key = read_key(0)) > 0;) {
        if (key == KEY_ESCAPE) {
            typed_count = 0;
            return true;
        }
        if (typed_count < COUNT_OF(typed_ahead))
            typed_ahead[typed_count++] = key;
    }
    return false;
}

bool term_has_key(void)
{
    const int key = typed_count ? TERM_NO_KEY : read_key(0);
    if (key != TERM_NO_KEY)
        typed_ahead[typed_count++] = key;
    return typed_count;
}

void term_use_mouse(bool on)
{
    mouseinterval(0);
    mousemask(on ? BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0,
              NULL);
}

/* glibc has b64_ntop for this, but musl does not. */
static void print_base64(const uint8_t *bytes, size_t length)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putchar(at + i <= length ? DIGITS[group >> (18 - 6 * i) & 63] : '=');
    }
}

void term_copy(const char *text)
{
    fputs("\033]52;c;", stdout);
    print_base64((const uint8_t *)text, strlen(text));
    putchar('\a');
    fflush(stdout);
}

bool term_edit(const char *path, uint32_t line)
{
    /* EDITOR may have arguments of its own. The path is only ever a parameter. */
    struct label number = label("+%u", line);
    char *const words[] = {"sh", "-c",        "exec ${EDITOR:-${VISUAL:-vi}} \"$@\" </dev/tty",
                           "sh", number.text, (char *)path,
                           NULL};
    pid_t pid = 0;
    int status = 1;
    endwin();
    if (posix_spawn(&pid, "/bin/sh", NULL, NULL, words, environ) == 0)
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
            continue;
    refresh();
    return status == 0;
}
