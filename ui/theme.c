#include "ui/theme.h"

#include "base/text.h"

#define DEFAULT_COLOUR (-1) /* the terminal's own */

/* Each colour has one meaning, in every view. */
enum colour {
    INK,
    GREY, /* what matters little: idleness, other programs, and notes */
    DARK_GREY,
    OF_RUNNING,
    OF_RUNNING_FRAME, /* another shade of that */
    OF_CPU,           /* wanting one */
    OF_CPU_BEHIND,    /* the same, as the ground of a bar */
    OF_LOCK,          /* waiting for one */
    OF_WAIT,          /* for anything else */
    OF_JOB,    /* what somebody waits for: a request, a span, and the path that leads to its end */
    OF_USER,   /* the selection, the cursor and the keys */
    OF_SERIAL, /* these four are the levels */
    OF_UNDER,
    OF_FULL,
    OF_OVER,
    COLOUR_COUNT,
};

/* These are middle tones, which show on dark and on light. */
static const struct {
    short of_8, of_256;
} COLOURS[COLOUR_COUNT] = {
    [INK] = {DEFAULT_COLOUR, DEFAULT_COLOUR},
    [GREY] = {DEFAULT_COLOUR, 244},
    [DARK_GREY] = {DEFAULT_COLOUR, 241},
    [OF_RUNNING] = {COLOR_GREEN, 71},
    [OF_RUNNING_FRAME] = {COLOR_GREEN, 108},
    [OF_SERIAL] = {COLOR_GREEN, 60},
    [OF_UNDER] = {COLOR_GREEN, 66},
    [OF_FULL] = {COLOR_GREEN, 28},
    [OF_OVER] = {COLOR_YELLOW, 130},
    [OF_CPU] = {COLOR_YELLOW, 172},
    [OF_CPU_BEHIND] = {COLOR_YELLOW, 94},
    [OF_LOCK] = {COLOR_RED, 203},
    [OF_WAIT] = {COLOR_BLUE, 69},
    [OF_JOB] = {COLOR_MAGENTA, 134},
    [OF_USER] = {COLOR_CYAN, 37},
};

/* No two glyphs that meet in a row differ by colour alone. */
static const struct look {
    const char *glyph, *ascii;
    const char *meaning;
    enum colour colour;
    attr_t style;
} LOOKS[ROLE_COUNT] = {
    [ROLE_PLAIN] = {" ", " ", NULL, INK, A_NORMAL},
    [ROLE_FAINT] = {" ", " ", NULL, GREY, A_NORMAL},
    [ROLE_STRONG] = {" ", " ", NULL, INK, A_BOLD},
    [ROLE_BAR] = {" ", " ", NULL, INK, A_REVERSE},
    [ROLE_SELECTED] = {" ", " ", NULL, OF_USER, A_REVERSE},
    [ROLE_KEY] = {" ", " ", NULL, OF_USER, A_BOLD},
    [ROLE_WARNING] = {"!", "!", NULL, INK, A_BOLD},
    [ROLE_RULE] = {"─", "-", NULL, GREY, A_NORMAL},
    [ROLE_TICK] = {"╷", "|", NULL, GREY, A_NORMAL},
    [ROLE_CURSOR] = {"▼", "v", NULL, OF_USER, A_BOLD},
    [ROLE_POINTER] = {"▶", ">", NULL, OF_USER, A_BOLD},
    [ROLE_BRANCH] = {"└", "`", NULL, GREY, A_NORMAL},
    [ROLE_RUNNING] = {"█", "#", "running", OF_RUNNING, A_NORMAL},
    [ROLE_ON_PATH] = {"▓", "@", "on the path", OF_JOB, A_NORMAL},
    [ROLE_LOCK_WAIT] = {"━", "=", "lock", OF_LOCK, A_BOLD},
    [ROLE_KERNEL_LOCK] = {"╍", "K", "kernel lock", OF_LOCK, A_BOLD},
    [ROLE_WAIT] = {"─", "-", "waiting", OF_WAIT, A_NORMAL},
    [ROLE_PEER] = {"»", ">", "peer", OF_WAIT, A_NORMAL},
    [ROLE_DNS] = {"«", "N", "DNS", OF_WAIT, A_NORMAL},
    [ROLE_UNSENT] = {"¬", "U", "held by TCP", OF_WAIT, A_NORMAL},
    [ROLE_RETRANSMISSION] = {"¤", "R", "retransmission", OF_WAIT, A_NORMAL},
    [ROLE_ROUND_TRIP] = {"↔", "T", "round trip", OF_WAIT, A_NORMAL},
    [ROLE_CONNECT] = {"○", "C", "connect", OF_WAIT, A_NORMAL},
    [ROLE_LISTEN_QUEUE] = {"□", "L", "listen queue", OF_WAIT, A_NORMAL},
    [ROLE_DISK] = {"≡", "D", "disk", OF_WAIT, A_NORMAL},
    [ROLE_MEMORY] = {"≈", "M", "memory", OF_WAIT, A_NORMAL},
    [ROLE_KERNEL_WAIT] = {"┅", "k", "in the kernel", OF_WAIT, A_NORMAL},
    [ROLE_COLLECTOR] = {"×", "G", "collector", OF_WAIT, A_NORMAL},
    [ROLE_QUOTA] = {"▚", "Q", "CPU quota", OF_CPU, A_NORMAL},
    [ROLE_STEAL] = {"▞", "S", "stolen", OF_CPU, A_NORMAL},
    [ROLE_INTERRUPTS] = {"╫", "I", "interrupts", OF_CPU, A_NORMAL},
    [ROLE_IDLE_CPU] = {"▌", "A", "kept from an idle CPU", OF_CPU, A_NORMAL},
    [ROLE_PREEMPTED] = {"▒", "%", "wants a CPU", OF_CPU_BEHIND, A_NORMAL},
    [ROLE_WOKEN] = {"░", ":", "waking", OF_CPU, A_NORMAL},
    [ROLE_SLEEP] = {"┄", ".", "sleep", OF_WAIT, A_NORMAL},
    [ROLE_IDLE] = {"·", ",", "idle", GREY, A_NORMAL},
    [ROLE_UNKNOWN] = {"?", "?", "unseen", GREY, A_NORMAL},
    [ROLE_SPAN] = {"═", "~", "span", OF_JOB, A_NORMAL},
    [ROLE_CHOSEN] = {"▓", "@", "the selected thread", OF_USER, A_NORMAL},
    [ROLE_OTHERS] = {"▒", "%", "other programs", GREY, A_NORMAL},
    [ROLE_LIMIT] = {"▔", "'", "CPUs", GREY, A_NORMAL},
    [ROLE_KERNEL_CODE] = {" ", " ", NULL, DARK_GREY, A_NORMAL},
    [ROLE_JOB] = {"▄", "+", "latency", OF_JOB, A_NORMAL},
    [ROLE_LEVEL_IDLE] = {"·", ",", "level: idle", DARK_GREY, A_NORMAL},
    [ROLE_LEVEL_SERIAL] = {"▂", "_", "level: serial", OF_SERIAL, A_NORMAL},
    [ROLE_LEVEL_UNDER] = {"▅", "+", "level: under", OF_UNDER, A_NORMAL},
    [ROLE_LEVEL_FULL] = {"█", "#", "level: full", OF_FULL, A_NORMAL},
    [ROLE_LEVEL_OVER] = {"▒", "%", "level: over", OF_OVER, A_NORMAL},
    [ROLE_DIVIDER] = {"▏", "|", NULL, OF_RUNNING, A_REVERSE},
    [ROLE_RUNNING_FRAME] = {" ", " ", NULL, OF_RUNNING_FRAME, A_NORMAL},
    [ROLE_LOCK_FRAME] = {" ", " ", NULL, OF_LOCK, A_NORMAL},
    [ROLE_WAIT_FRAME] = {" ", " ", NULL, OF_WAIT, A_NORMAL},
    [ROLE_SPAN_START] = {"╞", "[", "span", OF_JOB, A_NORMAL},
    [ROLE_MARK] = {"◆", "*", NULL, OF_USER, A_BOLD},
    [ROLE_ARROW] = {"│", "|", NULL, INK, A_NORMAL},
    [ROLE_ARROW_UP] = {"↑", "^", "woken", INK, A_NORMAL},
    [ROLE_ARROW_DOWN] = {"↓", "v", "woken", INK, A_NORMAL},
};

static bool coloured;

static short number_of(enum colour colour)
{
    return (short)(COLORS >= 256 ? COLOURS[colour].of_256 : COLOURS[colour].of_8);
}

/* What may stand behind a colour. Each has a set of pairs, and the last three need 256 colours. */
enum ground {
    GROUND_PAPER,
    GROUND_CPU,
    GROUND_ITSELF,
    GROUND_LOCK,
    GROUND_CURSOR,
    GROUND_UNDER_WHITE, /* the colour is itself the ground */
    GROUND_COUNT,
};

#define DARK_RED 52
#define DARK_CYAN 23
#define WHITE 255

static enum ground grounds_end(void)
{
    if (!coloured)
        return GROUND_PAPER;
    return COLORS >= 256 ? GROUND_COUNT : GROUND_LOCK;
}

static short pair_of(enum colour colour, enum ground ground)
{
    return (short)(ground < grounds_end() ? 1 + ground * COLOUR_COUNT + colour : 0);
}

void theme_init(void)
{
    const char *no_colour = getenv("NO_COLOR");
    coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
               use_default_colors() == OK;
    for (enum colour colour = 0; colour < COLOUR_COUNT; colour++) {
        const short grounds[GROUND_COUNT] = {DEFAULT_COLOUR,    number_of(OF_CPU_BEHIND),
                                             number_of(colour), DARK_RED,
                                             DARK_CYAN,         number_of(colour)};
        for (enum ground ground = 0; ground < grounds_end(); ground++)
            init_pair(pair_of(colour, ground),
                      (short)(ground == GROUND_UNDER_WHITE ? WHITE : number_of(colour)),
                      grounds[ground]);
    }
}

short theme_pair_on(enum role role, enum role behind)
{
    return pair_of(LOOKS[role].colour, behind == ROLE_PREEMPTED   ? GROUND_CPU
                                       : behind == ROLE_LOCK_WAIT ? GROUND_LOCK
                                                                  : GROUND_CURSOR);
}

static bool is_level(enum role role)
{
    return role >= ROLE_LEVEL_IDLE && role <= ROLE_LEVEL_OVER;
}

short theme_pair_of_glyph(enum role role)
{
    const bool is_solid =
        role == ROLE_PREEMPTED || role == ROLE_ON_PATH || (is_level(role) && COLORS >= 256);
    return pair_of(LOOKS[role].colour, is_solid ? GROUND_ITSELF : GROUND_PAPER);
}

attr_t theme_style(enum role role)
{
    return LOOKS[role].style | (coloured ? COLOR_PAIR(LOOKS[role].colour + 1) : 0);
}

const char *theme_meaning(enum role role)
{
    return LOOKS[role].meaning;
}

const char *theme_glyph(enum role role)
{
    return text_is_ascii() ? LOOKS[role].ascii : LOOKS[role].glyph;
}

attr_t theme_label_style(enum role role)
{
    const short under_white = pair_of(LOOKS[role].colour, GROUND_UNDER_WHITE);
    if (is_level(role) || role == ROLE_PREEMPTED)
        return under_white ? COLOR_PAIR(under_white) : theme_style(role) | A_REVERSE;
    const bool is_block = role == ROLE_RUNNING || role == ROLE_ON_PATH || role == ROLE_CHOSEN ||
                          role == ROLE_OTHERS || LOOKS[role].colour == OF_CPU;
    return theme_style(role) | (is_block ? A_REVERSE : 0);
}

enum role theme_role_of(enum meaning meaning)
{
    static const enum role ROLES[MEANING_COUNT] = {
        [MEANS_LITTLE] = ROLE_FAINT,        [MEANS_RUNNING] = ROLE_RUNNING,
        [MEANS_WANTING_CPU] = ROLE_WOKEN,   [MEANS_LOCK_WAIT] = ROLE_LOCK_WAIT,
        [MEANS_OTHER_WAIT] = ROLE_WAIT,     [MEANS_JOB] = ROLE_JOB,
        [MEANS_SERIAL] = ROLE_LEVEL_SERIAL, [MEANS_UNDER] = ROLE_LEVEL_UNDER,
        [MEANS_FULL] = ROLE_LEVEL_FULL,     [MEANS_OVER] = ROLE_LEVEL_OVER};
    return ROLES[meaning];
}
