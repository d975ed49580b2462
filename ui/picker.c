#include "ui/picker.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "model/filter.h"
#include "ui/prompt.h"
#include "ui/term.h"

static struct label number_of(const struct picker *picker, const struct choice *choice)
{
    if (!choice->number)
        return (struct label){0};
    return label(picker->pick == PICK_OBJECT ? "0x%" PRIx64 : "%" PRIu64, choice->number);
}

static bool is_exact(const struct picker *picker, const struct choice *choice)
{
    const char *query = picker->query.text;
    return *query &&
           (strcmp(choice->name, query) == 0 || strcmp(number_of(picker, choice).text, query) == 0);
}

/* What was typed whole comes first, so that Enter takes "worker-1" and not "worker-10" too. */
static void narrow(struct picker *picker)
{
    const char *query = picker->query.text;
    picker->matches.count = 0;
    VEC_EACH (choice, &picker->choices)
        if (is_exact(picker, choice))
            VEC_PUSH(&picker->matches, choice);
    const size_t exact = picker->matches.count;
    VEC_EACH (choice, &picker->choices)
        if ((strcasestr(choice->name, query) || name_matches(choice->name, query) ||
             strcasestr(number_of(picker, choice).text, query) ||
             (choice->detail && strcasestr(choice->detail, query))) &&
            !is_exact(picker, choice))
            VEC_PUSH(&picker->matches, choice);
    /* Threads come in families, and locks do not. */
    const bool is_of_threads = picker->pick == PICK_THREAD || picker->pick == PICK_PINS;
    picker->offers_all = *query && picker->matches.count > 1 && exact != 1 && is_of_threads;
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
    const bool has_number = picker->pick == PICK_OBJECT && strstr(choice->name, number.text);
    return label("%s%9s  %s  %s  %s", choice->is_ticked ? "*" : " ", nanos_span(choice->time).text,
                 choice->name, has_number ? "" : number.text, choice->detail ? choice->detail : "");
}

static size_t count_ticks(const struct picker *picker)
{
    size_t count = 0;
    VEC_EACH (choice, &picker->choices)
        count += choice->is_ticked;
    return count;
}

/* For a filter, no ticks would leave nothing to see. */
static bool answers_by_ticks(const struct picker *picker)
{
    return picker->has_ticked && (picker->pick == PICK_PINS || count_ticks(picker));
}

static struct label instructions(const struct picker *picker)
{
    if (picker->pick == PICK_PROGRAM)
        return label("Type to narrow the list. Up and Down choose, Enter accepts, Esc cancels.");
    if (answers_by_ticks(picker))
        return label("Tab ticks or unticks. Enter accepts the %zu ticked, Esc cancels.",
                     count_ticks(picker));
    return label("Type to narrow the list. Tab ticks several, Enter accepts, Esc cancels.");
}

void picker_draw(struct picker *picker, struct area area)
{
    draw_rule(area.top, label(picker->pick == PICK_PROGRAM ? "Choose a %s"
                              : picker->pick == PICK_PINS  ? "Pin %ss to the top of the timeline"
                                                           : "Filter by %s",
                              picker->noun)
                            .text);
    prompt_draw(area.top + 1, ">", &picker->query);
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
    draw_text(area.top + area.height - 1, 1, ROLE_FAINT, instructions(picker).text);
}

static bool is_on_all(const struct picker *picker)
{
    return picker->offers_all && picker->scroll.selected == 0;
}

static void tick(struct picker *picker)
{
    struct choice *const *matches = picker->matches.items;
    const size_t first = is_on_all(picker) ? 0 : picker->scroll.selected - picker->offers_all;
    const size_t end = is_on_all(picker) ? picker->matches.count : first + 1;
    bool were_all_ticked = true;
    for (size_t i = first; i < end; i++)
        were_all_ticked &= matches[i]->is_ticked;
    for (size_t i = first; i < end; i++)
        matches[i]->is_ticked = !were_all_ticked;
    picker->has_ticked = true;
    if (!is_on_all(picker))
        scroll_act(&picker->scroll, ACTION_DOWN);
}

enum picking picker_key(struct picker *picker, int key)
{
    const enum action action = keys_action(key);
    if (key == KEY_ESCAPE)
        return PICKING_CANCELLED;
    if (action == ACTION_DRILL)
        return picker->matches.count || answers_by_ticks(picker) ? PICKING_ACCEPTED
                                                                 : PICKING_GOES_ON;
    if (key == '\t' && picker->matches.count && picker->pick != PICK_PROGRAM)
        tick(picker);
    else if (prompt_key(&picker->query, key))
        narrow(picker);
    else
        scroll_act(&picker->scroll, action);
    return PICKING_GOES_ON;
}

const struct choice *picker_choice(const struct picker *picker)
{
    return picker->matches.items[picker->scroll.selected - picker->offers_all];
}

static struct label take_ticked(const struct picker *picker, bool *set)
{
    const char *first = NULL;
    VEC_EACH (choice, &picker->choices) {
        set[choice->id] = choice->is_ticked;
        first = !first && choice->is_ticked ? choice->name : first;
    }
    const size_t count = count_ticks(picker);
    return count > 1 ? label("%s and %zu more", first, count - 1) : label("%s", first ? first : "");
}

struct label picker_result(const struct picker *picker, bool *set)
{
    const struct label ticked = take_ticked(picker, set);
    if (answers_by_ticks(picker))
        return ticked;
    if (is_on_all(picker)) {
        VEC_EACH (match, &picker->matches)
            set[(*match)->id] = true;
        return label("%s (%zu)", picker->query.text, picker->matches.count);
    }
    const struct choice *choice = picker_choice(picker);
    set[choice->id] = true;
    return label("%s", choice->name);
}

void picker_free(struct picker *picker)
{
    VEC_FREE(&picker->choices);
    VEC_FREE(&picker->matches);
    *picker = (struct picker){0};
}
