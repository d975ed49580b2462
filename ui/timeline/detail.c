#include "ui/timeline/detail.h"

#include "base/text.h"
#include "present/pages/levels.h"
#include "present/wording/brief.h"
#include "present/wording/clock.h"
#include "present/wording/frames.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/charts/waits.h"
#include "ui/timeline/stack_pane.h"
#include "ui/timeline/stepping.h"

/* The first link, the last, and a line for those between. */
#define CHAIN_ROWS_MIN 3
/* A place is cut to fit beside its link, but to no less than this. */
#define SITE_CELLS_MIN 16
/* The last line may wrap to this many, and is shortened if it needs more. */
#define NOTE_ROWS 3
/* Wrapping leaves about this much of a line unused. */
#define WRAP_SLACK 10
/* A heading, its titles and two rows. */
#define TOTALS_ROWS_MIN 4
#define BRIEF_NAME_CELLS 14
/* Each costs a block. */
#define OTHERS_MAX 128
#define OTHERS_OF_LARGE_MAX 12
#define PHASE_ROWS_MIN 2
#define PHASE_ROWS_MAX 8

static struct label stall_title(const struct view *view)
{
    const struct label sentence = words_stall_sentence(view->analysis, &view->nav->at.stall);
    const size_t rank = navigation_rank_of(view->nav, &view->nav->at.stall);
    if (!rank)
        return sentence;
    return label("Stall %zu of %lld%s: %s", rank, (long long)view->analysis->stalls.found,
                 view->analysis->lacks_stalls ? " or more" : "", sentence.text);
}

static struct label moment_title(const struct view *view)
{
    const nanos cursor = view->nav->at.cursor;
    const struct label time =
        clock_words(view->analysis, cursor, MIN(MICROSECOND, view->nav->at.length / 100));
    struct slice level;
    if (!store_slice_at(view->analysis->store, CONCURRENCY_TRACK, cursor, &level))
        return time;
    struct slice wanting = {0};
    store_slice_at(view->analysis->store, RUNNABLE_TRACK, cursor, &wanting);
    const int64_t running = MAX(level.active - wanting.active, 0);
    return label("%s: %s running%s (%s)", time.text, label_count((uint64_t)running, "thread").text,
                 wanting.active ? label(", %lld wanting a CPU", (long long)wanting.active).text
                                : "",
                 LEVEL_NAMES[level.state]);
}

struct label detail_title(const struct view *view)
{
    if (timeline_is_at_phase(view))
        return levels_phase_title(view->analysis, view->nav->at.phase);
    return navigation_in_stall(view->nav) ? stall_title(view) : moment_title(view);
}

static size_t change_number(const struct view *view)
{
    size_t number = 0;
    VEC_EACH (time, &timeline_of(view)->changes.times)
        number += *time <= view->nav->at.cursor;
    return number;
}

static struct label change_sentence(struct view *view)
{
    const struct thread_set involved = *stepping_threads(view);
    struct label change = {0};
    if (!navigation_in_stall(view->nav)) {
        frames_sentence(view->analysis, &involved, view->nav->at.cursor, &change);
        return change;
    }
    const size_t number = change_number(view);
    const nanos time = timeline_of(view)->changes.times.items[number - 1];
    change = frames_job_event(view->analysis, &timeline_of(view)->why, time);
    if (!*change.text && !frames_sentence(view->analysis, &involved, time, &change))
        change = label("it goes on");
    return label("%s %zu of %zu, %s: %s", time == view->nav->at.cursor ? "Frame" : "After frame",
                 number, timeline_of(view)->changes.times.count,
                 clock_words(view->analysis, time, MICROSECOND).text, change.text);
}

/* The last line: the stall's verdict, or where the critical path is. */
static struct label footnote(const struct view *view, const struct wait_chain *chain)
{
    const struct analysis *analysis = view->analysis;
    struct slice step;
    if (navigation_in_stall(view->nav))
        return label("Why: %s%s", brief_verdict(analysis, &timeline_of(view)->why).text,
                     timeline_of(view)->why.inferred ? "; some wakers are inferred" : "");
    const struct queue queue = analysis->filter.objects
                                   ? stretches_queue_at(analysis, &view->axis, view->nav->at.cursor)
                                   : (struct queue){0};
    if (queue.count)
        return label("Held by %s; queue: %s",
                     queue.holder ? words_thread(analysis, queue.holder).text : "nobody known",
                     queue.names.text);
    if (analysis->diagnosis.lead == JOB_REQUEST ||
        !playback_path_step(analysis, view->nav->at.cursor, &step))
        return (struct label){0};
    /* A long chain needs the row more, and has told of the path if it ends there. */
    if (chain->count > CHAIN_ROWS_MIN && chain->links[chain->count - 1].thread == step.thread)
        return (struct label){0};
    return label("Critical path: %s %s", words_thread(analysis, step.thread).text,
                 words_step(analysis, &step).text);
}

/* Adds a line of the chain, with the place at its right end. */
static void add_link(struct page *page, int depth, const char *text, const char *site)
{
    struct buffer line = {0};
    if (depth > 0)
        buffer_printf(&line, "%*s%s ", 2 * (depth - 1), "", theme_glyph(ROLE_BRANCH));
    const int room = page->width - text_width(buffer_text(&line));
    buffer_printf(&line, "%s", shorten_sentence(text, room).text);
    const int used = text_width(buffer_text(&line));
    const int left_over = page->width - used - 2;
    struct colour_runs runs = {0};
    if (*site && left_over >= MIN(text_width(site), SITE_CELLS_MIN)) {
        const struct label place = shorten_sentence(site, left_over);
        const int start = page->width - text_width(place.text);
        buffer_printf(&line, "%*s%s", start - used, "", place.text);
        colour_runs_add(&runs, start, text_width(place.text), MEANS_LITTLE);
    }
    page_add_line(page, LINE_PLAIN, &line)->runs = runs;
}

/* Who has the CPU at the cursor, if the chain ends in a wait for one. */
static struct label turn_ahead(const struct view *view, const struct wait_chain *chain)
{
    struct slice turn;
    if (!playback_turn_ahead(view->analysis, chain->links[chain->count - 1].thread,
                             view->nav->at.cursor, &turn) ||
        !turn.thread)
        return (struct label){0};
    return label("CPU %u runs %s, for %s", turn.cpu, words_thread(view->analysis, turn.thread).text,
                 nanos_span(turn.end - turn.start).text);
}

/* What the thread does matters more than the whole of a long name, which its row has. */
static struct label link_sentence(const struct view *view, const struct wait_chain *chain,
                                  size_t link, int cells)
{
    const struct label sentence = frames_link(view->analysis, chain, link);
    const struct label who = words_thread(view->analysis, chain->links[link].thread);
    const char *name = strstr(sentence.text, who.text);
    if (!name || text_width(sentence.text) <= cells)
        return sentence;
    return label("%.*s%s%s", (int)(name - sentence.text), sentence.text,
                 shorten_name(who.text, BRIEF_NAME_CELLS).text, name + strlen(who.text));
}

static struct label site_of_link(const struct view *view, struct slice link)
{
    link.stack = stack_pane_stack_of(view->analysis, &link, view->nav->at.cursor);
    return words_site_of(view->analysis, &link);
}

/* Where room is short the middle of the chain is left out, since its end is the cause. */
static void add_chain(const struct view *view, struct page *page, const struct wait_chain *chain,
                      int rows)
{
    const struct analysis *analysis = view->analysis;
    const struct location *at = &view->nav->at;
    if (chain->count == 0) {
        const bool early = at->cursor < trace_thread(analysis->trace, at->thread)->start;
        page_add_text(page, LINE_NOTE, 0,
                      label("%s %s", words_thread(analysis, at->thread).text,
                            early ? "has not appeared yet" : "has ended")
                          .text);
        return;
    }
    const struct label ahead = turn_ahead(view, chain);
    const struct label ending = *ahead.text ? ahead : frames_link(analysis, chain, chain->count);
    const int links = (int)chain->count + (*ending.text != '\0');
    const int shown = MIN(links, MAX(rows, CHAIN_ROWS_MIN));
    const int skipped = MAX((int)chain->count - shown, 0);
    for (int row = 0; row < shown; row++) {
        const size_t link = (size_t)(row ? row + skipped : 0);
        if (row == 1 && skipped)
            add_link(page, row, label("through %d more threads", skipped + 1).text, "");
        else if (link == chain->count)
            add_link(page, row, ending.text, "");
        else
            add_link(page, row, link_sentence(view, chain, link, page->width - 2 * row).text,
                     site_of_link(view, chain->links[link]).text);
    }
}

static bool is_worth_a_line(const struct analysis *analysis, const struct wait_chain *chain,
                            const struct slice *slice, enum state wanted)
{
    for (size_t i = 0; i < chain->count; i++)
        if (chain->links[i].thread == slice->thread)
            return false;
    return slice->state == wanted &&
           (wanted != STATE_WAITING || waits_role(analysis, slice->thread, slice) != ROLE_IDLE);
}

/* Returns how many of the threads in sight have a slice at the cursor. */
static size_t read_others(struct view *view, struct slice slices[static OTHERS_MAX])
{
    const struct thread_set *others = stepping_threads(view);
    const size_t most = view_is_slow(view) ? OTHERS_OF_LARGE_MAX : OTHERS_MAX;
    size_t count = 0;
    for (size_t i = 0; i < MIN(others->threads.count, most); i++) {
        const thread_id thread = others->threads.items[i];
        if (store_slice_at(view->analysis->store, track_of_thread(thread), view->nav->at.cursor,
                           &slices[count]))
            slices[count++].thread = thread;
    }
    return count;
}

/* What the other threads in sight do at the cursor: first those that run, and never the idle. */
static void add_others(struct view *view, struct page *page, const struct wait_chain *chain,
                       int rows)
{
    static const enum state STATES[] = {STATE_RUNNING, STATE_PREEMPTED, STATE_WOKEN, STATE_WAITING};
    const struct analysis *analysis = view->analysis;
    const size_t first = page->lines.count;
    if (rows < TOTALS_ROWS_MIN)
        return;
    struct slice slices[OTHERS_MAX];
    const size_t count = read_others(view, slices);
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        for (size_t at = 0; at < count && page->lines.count < first + (size_t)rows; at++) {
            const struct slice slice = slices[at];
            if (!is_worth_a_line(analysis, chain, &slice, STATES[i]))
                continue;
            if (page->lines.count == first)
                page_add_heading(page, "Meanwhile");
            add_link(page, 0,
                     label("  %s %s", words_thread(analysis, slice.thread).text,
                           words_state(analysis, &slice).text)
                         .text,
                     site_of_link(view, slice).text);
        }
    }
}

static void add_phase(const struct view *view, struct page *page, int spare)
{
    struct timeline *timeline = timeline_of(view);
    if (!link_equals(timeline->phase, view->nav->at.phase)) {
        table_free(&timeline->phase_table);
        timeline->phase = view->nav->at.phase;
        timeline->phase_table = table_of_phase(view->analysis, timeline->phase);
    }
    struct table borrowed = timeline->phase_table;
    borrowed.owned = NULL;
    borrowed.count = MIN(borrowed.count, (size_t)CLAMP(spare / 2, PHASE_ROWS_MIN, PHASE_ROWS_MAX));
    page_add_table(page, borrowed, borrowed.count, 0);
    page_add_text(page, LINE_NOTE, 0,
                  "Enter lists all of these, and leads to them. Esc leaves the phase.");
}

void detail_fill(struct view *view, struct page *page, int rows, int spare)
{
    struct wait_chain chain;
    playback_chain(view->analysis, view->nav->at.thread, view->nav->at.cursor, &chain);
    if (timeline_is_at_phase(view)) {
        add_phase(view, page, spare);
        stack_pane_fill(view, page, &chain, spare - (int)page->lines.count);
        return;
    }
    const bool in_stall = navigation_in_stall(view->nav);
    const bool is_roomy = rows > NOTE_ROWS + CHAIN_ROWS_MIN;
    const int note_cells = is_roomy ? NOTE_ROWS * (page->width - WRAP_SLACK) : page->width;
    const struct label note = shorten_sentence(footnote(view, &chain).text, note_cells);
    struct page measured = {.width = page->width};
    page_add_text(&measured, LINE_NOTE, 0, note.text);
    const int note_rows = (int)measured.lines.count;
    page_free(&measured);

    page_add_text(page, LINE_HEADING, 0,
                  shorten_sentence(change_sentence(view).text,
                                   is_roomy ? 2 * page->width - WRAP_SLACK : page->width)
                      .text);
    if (view->nav->at.thread)
        add_chain(view, page, &chain, rows - (int)page->lines.count - note_rows);
    page_add_text(page, in_stall ? LINE_HEADING : LINE_NOTE, 0, note.text);
    const int left = rows - (int)page->lines.count;
    if (in_stall && left > TOTALS_ROWS_MIN) {
        page_add_blank(page);
        page_add_table(page, table_of_why(view->analysis, &timeline_of(view)->why),
                       (size_t)MAX(left / 2, 5) - 3, 0);
    }
    stack_pane_fill(view, page, &chain, spare - (int)page->lines.count);
    add_others(view, page, &chain, spare - (int)page->lines.count);
}
