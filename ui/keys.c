#include "ui/keys.h"

#include "base/text.h"
#include "ui/draw.h"
#include "ui/term.h"

static const struct binding {
    int keys[9];
    const char *spelled;
    const char *help;
    const char *hint_keys, *hint; /* one hint may stand for this action and its opposite */
    const char *heading;          /* opens a group in the help */
} BINDINGS[ACTION_COUNT] = {
    [ACTION_NEXT_STALL] =
        {{'e'}, "e", "go to the worst stall, then the next", "e", "stall", "Follow a stall"},
    [ACTION_PREVIOUS_STALL] = {{'E'}, "E", "go to the previous stall", NULL, NULL, NULL},
    [ACTION_NEXT_CHANGE] =
        {{'.'}, ".", "next frame: the next change of state", ". ,", "frame", NULL},
    [ACTION_PREVIOUS_CHANGE] = {{','}, ",", "previous frame", NULL, NULL, NULL},
    [ACTION_PLAY] = {{'p'}, "p", "play the frames; any key stops", "p", "play", NULL},
    [ACTION_WAKER] = {{'['}, "[", "go to the waker, at the moment of waking", "[", "waker", NULL},
    [ACTION_WOKEN] = {{']'}, "]", "go to the next thread that this one wakes", NULL, NULL, NULL},
    [ACTION_DRILL] = {{'\r', '\n', KEY_ENTER},
                      "Enter",
                      "drill in: object, transition, source, moment",
                      "Enter",
                      "drill",
                      NULL},
    [ACTION_INSPECT] = {{'i'}, "i", "all the details of the selection", "i", "details", NULL},
    [ACTION_SOURCE] = {{'S'}, "S", "its lines of source and its stacks", "S", "source", NULL},
    [ACTION_EDIT] = {{'o'}, "o", "open $EDITOR at the line shown", "o", "edit", NULL},
    [ACTION_WATERFALL] = {{'O'}, "O", "open the request as a waterfall", "O", "waterfall", NULL},
    [ACTION_BACK] = {{KEY_ESCAPE, '<', KEY_BACKSPACE}, "Esc <", "come back", "Esc", "back", NULL},
    [ACTION_WHAT_IF] = {{'W'},
                        "W",
                        "what if this object were gone, or this thread twice as fast",
                        "W",
                        "what if",
                        NULL},
    [ACTION_COPY] =
        {{'y'}, "y", "copy the explanation to the clipboard (OSC 52)", "y", "copy", NULL},
    [ACTION_ZOOM_IN] = {{'w', '+', '='}, "w +", "zoom in at the cursor", "w s", "zoom", "Move"},
    [ACTION_ZOOM_OUT] = {{'s', '-'}, "s -", "zoom out", NULL, NULL, NULL},
    [ACTION_PAN_LEFT] = {{'a'}, "a", "pan left", "a d", "pan", NULL},
    [ACTION_PAN_RIGHT] = {{'d'}, "d", "pan right", NULL, NULL, NULL},
    [ACTION_LEFT] = {{'h', KEY_LEFT},
                     "h Left",
                     "move left: the cursor, a frame, a pane",
                     "h l",
                     "across",
                     NULL},
    [ACTION_RIGHT] = {{'l', KEY_RIGHT}, "l Right", "move right", NULL, NULL, NULL},
    [ACTION_FIT] = {{'f'}, "f", "fit the slice under the cursor", "f 0", "fit", NULL},
    [ACTION_FIT_ALL] = {{'0'}, "0", "fit the whole trace", NULL, NULL, NULL},
    [ACTION_GO_TO] = {{':'}, ":", "go to a time: +150ms, 14:03:22.5 or 44.25", NULL, NULL, NULL},
    [ACTION_DOWN] = {{'j', KEY_DOWN}, "j Down", "next row", "j k", "row", NULL},
    [ACTION_UP] = {{'k', KEY_UP}, "k Up", "previous row", NULL, NULL, NULL},
    [ACTION_PAGE_DOWN] = {{KEY_NPAGE, ' '}, "PgDn Space", "a page down", "Space", "more", NULL},
    [ACTION_PAGE_UP] = {{KEY_PPAGE}, "PgUp", "a page up", NULL, NULL, NULL},
    [ACTION_FIRST] = {{'g', KEY_HOME}, "g Home", "first row", NULL, NULL, NULL},
    [ACTION_LAST] = {{'G', KEY_END}, "G End", "last row", NULL, NULL, NULL},
    [ACTION_FILTER_THREAD] = {{'t'}, "t", "filter by thread", "t", "thread", "Filter and find"},
    [ACTION_FILTER_LOCK] =
        {{'L'}, "L", "filter by lock, or by any other object", "L", "lock", NULL},
    [ACTION_MARK] = {{'m'}, "m", "mark one end of a range, then the other", "m", "mark", NULL},
    [ACTION_CLEAR_FILTERS] = {{'x'}, "x", "clear the filters and the range", NULL, NULL, NULL},
    [ACTION_PROGRAM] = {{'P'}, "P", "analyse another program of the trace", NULL, NULL, NULL},
    [ACTION_SEARCH] =
        {{'/'}, "/", "find a thread, command, function, object or span", "/", "search", NULL},
    [ACTION_NEXT_MATCH] = {{'n'}, "n", "next match", NULL, NULL, NULL},
    [ACTION_PREVIOUS_MATCH] = {{'N'}, "N", "previous match", NULL, NULL, NULL},
    [ACTION_SORT] = {{'>'}, ">", "sort by the next column", ">", "sort", NULL},
    [ACTION_REVERSE] = {{'r'}, "r", "reverse the order", NULL, NULL, NULL},
    [ACTION_FOLD] = {{'z'}, "z", "fold or unfold a process or family", "z", "fold", NULL},
    [ACTION_FOLD_ALL] = {{'Z'},
                         "Z",
                         "fold or unfold all families; in a request, show all threads",
                         NULL,
                         NULL,
                         NULL},
    [ACTION_FLAME_CHART] =
        {{'F'}, "F", "open or close the flame chart of a thread's row", "F", "flames", NULL},
    [ACTION_PIN] = {{'*'},
                    "*",
                    "pin the thread to the top of the timeline, or unpin it",
                    "*",
                    "pin",
                    "Pin, measure and note"},
    [ACTION_CHOOSE_PINS] = {{'T'}, "T", "choose the threads to pin", NULL, NULL, NULL},
    [ACTION_RULER] =
        {{'|'}, "|", "lay a ruler from the cursor, fix its end, take it away", "|", "ruler", NULL},
    [ACTION_BOOKMARK] =
        {{'b'}, "b", "set a bookmark with a note, or change its note", "b", "note", NULL},
    [ACTION_NEXT_BOOKMARK] = {{'\''}, "'", "go to the next bookmark", NULL, NULL, NULL},
    [ACTION_BOOKMARKS] = {{'B'}, "B", "list the bookmarks", NULL, NULL, NULL},
    [ACTION_REMOVE_BOOKMARK] =
        {{'D', KEY_DC}, "D Delete", "remove the bookmark", "D", "remove", NULL},
    [ACTION_VIEW] = {{'1', '2', '3', '4', '5', '6', '7', '8', '9'},
                     "1 to 9",
                     "choose a view",
                     NULL,
                     NULL,
                     "Look"},
    [ACTION_NEXT_VIEW] = {{'\t'}, "Tab", "next view", "Tab", "view", NULL},
    [ACTION_PREVIOUS_VIEW] = {{KEY_BTAB}, "Shift-Tab", "previous view", NULL, NULL, NULL},
    [ACTION_NEXT_VARIANT] = {{'v'}, "v", "the view's next table or graph", "v", "tables", NULL},
    [ACTION_PREVIOUS_VARIANT] = {{'V'}, "V", "its previous one", NULL, NULL, NULL},
    [ACTION_NEXT_SERVICE] =
        {{'R'}, "R", "the requests of the next service, or of all", "R", "service", NULL},
    [ACTION_CLOCK] = {{'c'},
                      "c",
                      "the clock: from the start, the time of day, the trace's own",
                      "c",
                      "clock",
                      NULL},
    [ACTION_MOUSE] = {{'M'}, "M", "mouse on or off: click, wheel, drag a range", NULL, NULL, NULL},
    [ACTION_REDRAW] = {{KEY_CONTROL('l')}, "Ctrl-L", "redraw the screen", NULL, NULL, NULL},
    [ACTION_HELP] = {{'?', KEY_F(1)}, "?", "this help", "?", "help", NULL},
    [ACTION_QUIT] = {{'q'}, "q", "quit", "q", "quit", NULL},
};

enum action keys_action(int key)
{
    for (enum action action = 0; key > 0 && action < ACTION_COUNT; action++)
        for (size_t i = 0; i < COUNT_OF(BINDINGS[action].keys); i++)
            if (BINDINGS[action].keys[i] == key)
                return action;
    return ACTION_NONE;
}

bool keys_concern_a_view(enum action action)
{
    return action != ACTION_VIEW && action != ACTION_NEXT_VIEW && action != ACTION_PREVIOUS_VIEW &&
           action != ACTION_BACK;
}

bool keys_choose(enum action action)
{
    static const bool CHOOSES[ACTION_COUNT] = {
        [ACTION_NEXT_CHANGE] = true, [ACTION_PREVIOUS_CHANGE] = true,
        [ACTION_DRILL] = true,       [ACTION_INSPECT] = true,
        [ACTION_LEFT] = true,        [ACTION_RIGHT] = true,
        [ACTION_DOWN] = true,        [ACTION_UP] = true,
        [ACTION_FIRST] = true,       [ACTION_LAST] = true,
        [ACTION_PIN] = true,         [ACTION_WATERFALL] = true};
    return CHOOSES[action];
}

static int hint_width(enum action action)
{
    return text_width(BINDINGS[action].hint_keys) + text_width(BINDINGS[action].hint) + 3;
}

static int draw_hint(int y, int x, enum action action)
{
    x = draw_text(y, x, ROLE_KEY, BINDINGS[action].hint_keys);
    return draw_text(y, x + 1, ROLE_PLAIN, BINDINGS[action].hint) + 2;
}

void keys_draw_hints(int y, const enum action *actions, bool has_help)
{
    const int room = COLS + 2 - hint_width(ACTION_HELP) - hint_width(ACTION_QUIT);
    int x = 1;
    for (; *actions && x + hint_width(*actions) <= room; actions++)
        x = draw_hint(y, x, *actions);
    draw_hint(y, has_help ? draw_hint(y, x, ACTION_HELP) : x, ACTION_QUIT);
}

void keys_add_help(struct page *page)
{
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const struct binding *binding = &BINDINGS[action];
        if (binding->heading)
            page_add_text(page, LINE_HEADING, 0, binding->heading);
        page_add_text(page, LINE_PLAIN, 2, label("%-12s%s", binding->spelled, binding->help).text);
    }
}
