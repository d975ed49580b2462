#include "ui/picker.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "ui/term.h"

#define QUERY_MAX_BYTES 100

static struct label number_of(const struct picker *picker, const struct choice *choice)
{
    if (!choice->number)
        return (struct label){0};
    return label(picker->of_objects ? "0x%" PRIx64 : "%" PRIu64, choice->number);
}

static bool is_exact(const struct picker *picker, const struct choice *choice)
{
    const char *query = buffer_text(&picker->query);
    return *query &&
           (strcmp(choice->name, query) == 0 || strcmp(number_of(picker, choice).text, query) == 0);
}

/* What was typed whole comes first, so that Enter takes "worker-1" and not "worker-10" too. */
static void narrow(struct picker *picker)
{
    const char *query = buffer_text(&picker->query);
    picker->matches.count = 0;
    VEC_EACH (choice, &picker->choices)
        if (is_exact(picker, choice))
            VEC_PUSH(&picker->matches, choice);
    const size_t exact = picker->matches.count;
    VEC_EACH (choice, &picker->choices)
        if ((strcasestr(choice->name, query) ||
             strcasestr(number_of(picker, choice).text, query)) &&
            !is_exact(picker, choice))
            VEC_PUSH(&picker->matches, choice);
    /* Threads come in families, and locks do not. */
    picker->offers_all = *query && picker->matches.count > 1 && exact != 1 && !picker->of_objects;
    picker->scroll.selected = picker->scroll.top = 0;
    picker->scroll.count = picker->matches.count + picker->offers_all;
}

void picker_start(struct picker *picker)
{
    narrow(picker);
}

static struct label row_text(const struct picker *picker, size_t row)
{
    if (picker->offers_all && row == 0)
        return label("all %zu that match", picker->matches.count);
    const struct choice *choice = picker->matches.items[row - picker->offers_all];
    const struct label number = number_of(picker, choice);
    return label("%10s  %s  %s", nanos_span(choice->time).text, choice->name,
                 picker->of_objects && strstr(choice->name, number.text) ? "" : number.text);
}

void picker_draw(struct picker *picker, struct area area)
{
    draw_rule(area.top, label("Filter by %s", picker->noun).text);
    const int x =
        draw_text(area.top + 1, 1, ROLE_KEY, label("> %s", buffer_text(&picker->query)).text);
    draw_text(area.top + 1, x, ROLE_SELECTED, " ");
    draw_text(area.top + 2, 1, ROLE_FAINT,
              picker->matches.count ? label("%10s  %s", picker->time_title, picker->noun).text
                                    : "Nothing matches.");
    struct scroll *scroll = &picker->scroll;
    scroll_fit(scroll, scroll->count, area.height - 4);
    for (size_t row = scroll->top; row < scroll_end(scroll); row++) {
        struct label text = row_text(picker, row);
        draw_line(area.top + 3 + (int)(row - scroll->top), &(struct line){.text = text.text},
                  row == scroll->selected);
    }
    draw_text(area.top + area.height - 1, 1, ROLE_FAINT,
              "Type to narrow the list. Up and Down choose, Enter accepts, Esc cancels.");
}

static void erase_character(struct buffer *query)
{
    while (query->count && (query->items[--query->count] & 0xc0) == 0x80)
        continue;
    buffer_add(query, "", 0);
}

enum picking picker_key(struct picker *picker, int key)
{
    const enum action action = keys_action(key);
    if (key == KEY_ESCAPE)
        return PICKING_CANCELLED;
    if (action == ACTION_DRILL)
        return picker->matches.count ? PICKING_ACCEPTED : PICKING_GOES_ON;
    if (key == KEY_BACKSPACE || key == 0x7f || key == '\b') {
        erase_character(&picker->query);
    } else if (key == KEY_CONTROL('u')) {
        picker->query.count = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && picker->query.count < QUERY_MAX_BYTES) {
        buffer_printf(&picker->query, "%c", key);
    } else {
        scroll_act(&picker->scroll, action);
        return PICKING_GOES_ON;
    }
    narrow(picker);
    return PICKING_GOES_ON;
}

struct label picker_result(const struct picker *picker, bool *set)
{
    if (picker->offers_all && picker->scroll.selected == 0) {
        VEC_EACH (match, &picker->matches)
            set[(*match)->id] = true;
        return label("%s (%zu)", buffer_text(&picker->query), picker->matches.count);
    }
    const struct choice *choice =
        picker->matches.items[picker->scroll.selected - picker->offers_all];
    set[choice->id] = true;
    return label("%s", choice->name);
}

void picker_free(struct picker *picker)
{
    VEC_FREE(&picker->choices);
    VEC_FREE(&picker->query);
    VEC_FREE(&picker->matches);
    *picker = (struct picker){0};
}
