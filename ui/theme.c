#include "ui/theme.h"

#include "base/text.h"

#define INK (-1) /* the terminal's own */

/* Middle tones, which show on dark and on light. No two glyphs in a row differ by colour alone. */
static const struct look {
    const char *glyph, *ascii;
    short of_8, of_256;
    attr_t style;
} LOOKS[ROLE_COUNT] = {
    [ROLE_PLAIN] = {" ", " ", INK, INK, A_NORMAL},
    [ROLE_FAINT] = {" ", " ", INK, 244, A_NORMAL},
    [ROLE_STRONG] = {" ", " ", INK, INK, A_BOLD},
    [ROLE_BAR] = {" ", " ", INK, INK, A_REVERSE},
    [ROLE_SELECTED] = {" ", " ", COLOR_CYAN, 38, A_REVERSE},
    [ROLE_KEY] = {" ", " ", COLOR_CYAN, 38, A_BOLD},
    [ROLE_WARNING] = {"!", "!", COLOR_YELLOW, 172, A_BOLD},
    [ROLE_RULE] = {"─", "-", INK, 244, A_NORMAL},
    [ROLE_TICK] = {"╷", "|", INK, 244, A_NORMAL},
    [ROLE_CURSOR] = {"▼", "v", COLOR_CYAN, 38, A_BOLD},
    [ROLE_POINTER] = {"▶", ">", COLOR_CYAN, 38, A_BOLD},
    [ROLE_BRANCH] = {"└", "`", INK, 244, A_NORMAL},
    [ROLE_RUNNING] = {"█", "#", COLOR_GREEN, 36, A_NORMAL},
    [ROLE_WOKEN] = {"░", ":", COLOR_YELLOW, 178, A_NORMAL},
    [ROLE_PREEMPTED] = {"▒", "%", COLOR_YELLOW, 178, A_NORMAL},
    [ROLE_LOCK_WAIT] = {"━", "=", COLOR_RED, 203, A_BOLD},
    [ROLE_WAIT] = {"─", "-", COLOR_BLUE, 69, A_NORMAL},
    [ROLE_SLEEP] = {"┄", ".", INK, 244, A_NORMAL},
    [ROLE_UNKNOWN] = {"?", "?", COLOR_MAGENTA, 170, A_NORMAL},
    [ROLE_IDLE] = {"·", ".", INK, 244, A_NORMAL},
    [ROLE_SERIAL] = {"▁", "_", COLOR_RED, 203, A_NORMAL},
    [ROLE_UNDER] = {"▄", "-", COLOR_YELLOW, 178, A_NORMAL},
    [ROLE_FULL] = {"▆", "=", COLOR_GREEN, 36, A_NORMAL},
    [ROLE_OVER] = {"█", "#", COLOR_BLUE, 69, A_NORMAL},
    [ROLE_IMPACT] = {"▓", "@", COLOR_RED, 203, A_NORMAL},
    [ROLE_ON_PATH] = {"▓", "@", COLOR_YELLOW, 208, A_NORMAL},
    [ROLE_CHOSEN] = {"▓", "@", COLOR_CYAN, 38, A_NORMAL},
    [ROLE_OTHERS] = {"▒", "%", INK, 246, A_NORMAL},
    [ROLE_LOAD] = {"▄", "+", COLOR_GREEN, 72, A_NORMAL},
    [ROLE_SPAN] = {"═", "~", COLOR_MAGENTA, 140, A_NORMAL},
    [ROLE_SPAN_START] = {"╞", "[", COLOR_MAGENTA, 140, A_NORMAL},
    [ROLE_MARK] = {"◆", "*", COLOR_YELLOW, 172, A_BOLD},
    [ROLE_ARROW] = {"│", "|", INK, INK, A_NORMAL},
    [ROLE_ARROW_UP] = {"↑", "^", INK, INK, A_NORMAL},
    [ROLE_ARROW_DOWN] = {"↓", "v", INK, INK, A_NORMAL},
};

static bool coloured;

void theme_init(void)
{
    const char *no_colour = getenv("NO_COLOR");
    coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
               use_default_colors() == OK;
    for (enum role role = 0; coloured && role < ROLE_COUNT; role++) {
        if (COLORS >= 256)
            init_pair((short)(role + 1), LOOKS[role].of_256, INK);
        else
            init_pair((short)(role + 1), LOOKS[role].of_8, INK);
    }
}

attr_t theme_style(enum role role)
{
    return LOOKS[role].style | (coloured ? COLOR_PAIR(role + 1) : 0);
}

const char *theme_glyph(enum role role)
{
    return text_is_ascii() ? LOOKS[role].ascii : LOOKS[role].glyph;
}

const char *theme_bar(int eighths)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (text_is_ascii())
        return eighths > 4 ? "#" : "+";
    return BARS[CLAMP(eighths, 1, 8) - 1];
}

attr_t theme_label_style(enum role role)
{
    const bool is_line = role == ROLE_LOCK_WAIT || role == ROLE_SPAN;
    return theme_style(role) | (is_line ? 0 : A_REVERSE);
}

enum role theme_role_of(enum tone tone)
{
    static const enum role BEHAVIOURS[BEHAVIOUR_COUNT] = {
        ROLE_RUNNING, ROLE_IMPACT, ROLE_WOKEN, ROLE_SLEEP, ROLE_PREEMPTED, ROLE_UNKNOWN};
    if (tone >= TONE_BEHAVIOUR)
        return BEHAVIOURS[tone - TONE_BEHAVIOUR];
    return tone ? (enum role)(ROLE_IDLE + tone - TONE_LEVEL) : ROLE_LOAD;
}
