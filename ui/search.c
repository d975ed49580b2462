#include "ui/search.h"

#include <string.h>

#include "present/wording/words.h"

/* A match that is narrower than this share of the screen's time is zoomed to, and then fills a
 * fifth of it. */
#define VISIBLE_FRACTION 100
#define ZOOMED_FRACTION 5

static bool finds_name(const struct analysis *analysis, thread_id thread, const char *query)
{
    return strcasestr(trace_thread_name(analysis->trace, thread), query) ||
           strcasestr(words_role(analysis, thread).text, query) ||
           strcasecmp(words_thread(analysis, thread).text, query) == 0 ||
           thread_matches(analysis->trace, thread, query);
}

bool search_finds_thread(const struct analysis *analysis, thread_id thread, const char *query)
{
    const process_id process = trace_thread(analysis->trace, thread)->process;
    const bool is_main = process && trace_process(analysis->trace, process)->main == thread;
    return finds_name(analysis, thread, query) ||
           (is_main && strcasestr(words_command(analysis, process), query));
}

static bool is_in(const struct thread_set *set, thread_id thread)
{
    VEC_EACH (member, &set->threads)
        if (*member == thread)
            return true;
    return false;
}

static void list_threads(const struct navigation *nav, const struct thread_set *also,
                         struct thread_set *found)
{
    const struct analysis *analysis = nav->analysis;
    for (thread_id id = 1; id < trace_thread_limit(analysis->trace); id++) {
        const bool is_shown =
            analysis->program.members[id] && filter_has_thread(&analysis->filter, id);
        if ((is_shown || is_in(also, id)) && search_finds_thread(analysis, id, nav->query.text))
            VEC_PUSH(&found->threads, id);
    }
}

/* Esc then comes back to where the search began. */
static void enter_timeline(struct navigation *nav, bool is_first)
{
    if (is_first || nav->at.view != nav->tabs[VIEW_TIMELINE])
        navigation_drill(nav, VIEW_TIMELINE, EVERYTHING);
}

static void show_stretch(struct navigation *nav, nanos from, nanos to)
{
    const nanos length = MIN(to - from, NANOS_MAX / ZOOMED_FRACTION);
    const bool suits_zoom = length >= nav->at.length / VISIBLE_FRACTION && length <= nav->at.length;
    if (!suits_zoom)
        navigation_show(nav, from - length * (ZOOMED_FRACTION / 2), length * ZOOMED_FRACTION);
    navigation_set_cursor(nav, from);
    if (!navigation_in_stall(nav))
        nav->at.stall = (struct stall){0};
}

static void show_thread(struct navigation *nav, const struct thread_set *found, size_t number)
{
    const struct analysis *analysis = nav->analysis;
    const thread_id id = found->threads.items[number];
    const struct thread *thread = trace_thread(analysis->trace, id);
    if (nav->at.view != nav->tabs[VIEW_TIMELINE])
        enter_timeline(nav, true);
    nav->at.thread = id;
    if (nav->at.cursor < thread->start || nav->at.cursor > thread->end)
        show_stretch(nav, thread->start, thread->end);
    nav->search.phase = SEARCH_IN_THREADS;
    const struct label count = label("Thread %zu of %zu", number + 1, found->threads.count);
    if (!finds_name(analysis, id, nav->query.text))
        nav->message = label("%s: %.150s", count.text, words_command(analysis, thread->process));
    else if (found->threads.count > 1)
        nav->message = label("%s. n goes to the next.", count.text);
}

/* Goes to the first match after the thread, or to the last one before it. */
static bool step_to_thread(struct navigation *nav, const struct thread_set *found, bool forward,
                           thread_id from)
{
    for (size_t i = 0; i < found->threads.count; i++) {
        const size_t number = forward ? i : found->threads.count - 1 - i;
        if (forward ? found->threads.items[number] > from : found->threads.items[number] < from) {
            show_thread(nav, found, number);
            return true;
        }
    }
    return false;
}

static bool step_to_moment(struct navigation *nav, bool forward, nanos time, thread_id thread)
{
    struct search *search = &nav->search;
    struct occurrence at = {time, .thread = thread};
    if (!search->occurrences)
        search->occurrences = occurrences_open(nav->analysis, nav->query.text);
    if (!occurrences_step(search->occurrences, forward, &at))
        return false;
    enter_timeline(nav, search->phase != SEARCH_IN_MOMENTS);
    search->phase = SEARCH_IN_MOMENTS;
    nav->at.thread = at.thread;
    show_stretch(nav, at.start, at.end);
    nav->message = occurrences_describe(search->occurrences);
    return true;
}

static bool step(struct navigation *nav, const struct thread_set *found, bool forward)
{
    const struct location *at = &nav->at;
    const thread_id outer_thread = forward ? 0 : UINT32_MAX;
    const nanos outer_time = forward ? 0 : NANOS_MAX;
    switch (nav->search.phase) {
    case SEARCH_NEW:
        return step_to_thread(nav, found, forward, at->thread) ||
               step_to_thread(nav, found, forward, outer_thread) ||
               step_to_moment(nav, forward, at->from, 0) ||
               step_to_moment(nav, forward, outer_time, 0);
    case SEARCH_IN_THREADS:
        return step_to_thread(nav, found, forward, at->thread) ||
               step_to_moment(nav, forward, outer_time, 0) ||
               step_to_thread(nav, found, forward, outer_thread);
    default:
        return step_to_moment(nav, forward, at->cursor, at->thread) ||
               step_to_thread(nav, found, forward, outer_thread) ||
               step_to_moment(nav, forward, outer_time, 0);
    }
}

bool search_step(struct navigation *nav, const struct thread_set *also, bool forward)
{
    struct thread_set found = {0};
    list_threads(nav, also, &found);
    const bool is_found = step(nav, &found, forward);
    VEC_FREE(&found.threads);
    return is_found;
}
