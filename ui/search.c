#include "ui/search.h"

#include <string.h>

#include "present/wording/words.h"

/* A match that is narrower than this share of the screen's time is zoomed to, and then fills a
 * fifth of it. */
#define VISIBLE_FRACTION 100
#define ZOOMED_FRACTION 5
#define EXCERPT_BYTES 70

/* The better comes first. */
enum likeness {
    LIKE_WHOLE_NAME,
    LIKE_PART_OF_NAME,
    LIKE_COMMAND,
    LIKE_NOTHING,
};

struct found_threads {
    struct found_thread {
        thread_id thread;
        enum likeness likeness;
        nanos running;
    } * items;
    size_t count, capacity;
};

static enum likeness likeness_of(const struct analysis *analysis, thread_id thread,
                                 const char *query)
{
    const process_id process = trace_thread(analysis->trace, thread)->process;
    const bool is_main = process && trace_process(analysis->trace, process)->main == thread;
    if (thread_matches(analysis->trace, thread, query) ||
        strcasecmp(words_thread(analysis, thread).text, query) == 0)
        return LIKE_WHOLE_NAME;
    if (strcasestr(trace_thread_name(analysis->trace, thread), query) ||
        strcasestr(words_role(analysis, thread).text, query))
        return LIKE_PART_OF_NAME;
    return is_main && strcasestr(words_command(analysis, process), query) ? LIKE_COMMAND
                                                                          : LIKE_NOTHING;
}

bool search_finds_thread(const struct analysis *analysis, thread_id thread, const char *query)
{
    return likeness_of(analysis, thread, query) != LIKE_NOTHING;
}

/* A file is named by a shell, a driver and a compiler, of which the one that worked is wanted. */
static int best_first(const void *left, const void *right)
{
    const struct found_thread *a = left;
    const struct found_thread *b = right;
    if (a->likeness != b->likeness)
        return COMPARE(a->likeness, b->likeness);
    if (a->likeness == LIKE_COMMAND && a->running != b->running)
        return COMPARE(b->running, a->running);
    return COMPARE(a->thread, b->thread);
}

static void list_threads(const struct navigation *nav, const struct thread_set *also,
                         struct found_threads *found)
{
    const struct analysis *analysis = nav->analysis;
    for (thread_id id = 1; id < trace_thread_limit(analysis->trace); id++) {
        const bool is_shown =
            (analysis->program.members[id] && filter_has_thread(&analysis->filter, id)) ||
            thread_set_has(also, id);
        const enum likeness likeness =
            is_shown ? likeness_of(analysis, id, nav->query.text) : LIKE_NOTHING;
        if (likeness != LIKE_NOTHING)
            VEC_PUSH(found, (struct found_thread){id, likeness,
                                                  trace_thread(analysis->trace, id)->running});
    }
    VEC_SORT(found, best_first);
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

/* The part of a long command around what was searched for. */
static struct label excerpt(const char *command, const char *query)
{
    const char *match = strcasestr(command, query);
    const char *start = match - MIN(match - command, EXCERPT_BYTES / 2);
    while (start > command && (*start & 0xc0) == 0x80)
        start--;
    return label("%s%.*s%s", start > command ? "..." : "", EXCERPT_BYTES, start,
                 strlen(start) > EXCERPT_BYTES ? "..." : "");
}

/* False if there is no such match. */
static bool step_to_thread(struct navigation *nav, const struct found_threads *found, size_t number)
{
    if (number >= found->count)
        return false;
    const struct analysis *analysis = nav->analysis;
    const struct found_thread *match = &found->items[number];
    const struct thread *thread = trace_thread(analysis->trace, match->thread);
    const bool is_alive = nav->at.cursor >= thread->start && nav->at.cursor <= thread->end;
    if (nav->at.view != nav->tabs[VIEW_TIMELINE])
        enter_timeline(nav, true);
    nav->at.thread = match->thread;
    if (!is_alive || match->likeness == LIKE_COMMAND)
        show_stretch(nav, thread->start, thread->end);
    nav->search.phase = SEARCH_IN_THREADS;
    nav->search.thread_number = number;
    const struct label size =
        label("Thread %zu of %zu: %s lives %s and runs %s", number + 1, found->count,
              words_thread(analysis, match->thread).text,
              nanos_span(thread->end - thread->start).text, nanos_span(thread->running).text);
    nav->message =
        match->likeness != LIKE_COMMAND
            ? size
            : label("%s: %s", size.text,
                    excerpt(words_command(analysis, thread->process), nav->query.text).text);
    return true;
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

static bool step(struct navigation *nav, const struct found_threads *found, bool forward)
{
    const struct location *at = &nav->at;
    const size_t outer_thread = forward ? 0 : found->count - 1;
    const size_t next_thread = nav->search.thread_number + (forward ? 1 : SIZE_MAX);
    const nanos outer_time = forward ? 0 : NANOS_MAX;
    switch (nav->search.phase) {
    case SEARCH_NEW:
        return step_to_thread(nav, found, outer_thread) ||
               step_to_moment(nav, forward, at->from, 0) ||
               step_to_moment(nav, forward, outer_time, 0);
    case SEARCH_IN_THREADS:
        return step_to_thread(nav, found, next_thread) ||
               step_to_moment(nav, forward, outer_time, 0) ||
               step_to_thread(nav, found, outer_thread);
    default:
        return step_to_moment(nav, forward, at->cursor, at->thread) ||
               step_to_thread(nav, found, outer_thread) ||
               step_to_moment(nav, forward, outer_time, 0);
    }
}

bool search_step(struct navigation *nav, const struct thread_set *also, bool forward)
{
    struct found_threads found = {0};
    list_threads(nav, also, &found);
    const bool is_found = step(nav, &found, forward);
    VEC_FREE(&found);
    return is_found;
}
