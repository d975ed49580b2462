#include "ui/timeline/detail.h"

#include "analysis/wording/words.h"
#include "base/text.h"
#include "ui/timeline/stepping.h"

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
    const struct label time = nanos_moment(cursor, MIN(MICROSECOND, view->nav->at.length / 100));
    struct slice level;
    if (!store_slice_at(view->analysis->store, CONCURRENCY_TRACK, cursor, &level))
        return label("%s s", time.text);
    return label("%s s: %s active (%s)", time.text, label_count(level.active, "thread").text,
                 LEVEL_NAMES[level.state]);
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
        playback_sentence(view->analysis, &involved, view->nav->at.cursor, &change);
        return change;
    }
    const size_t number = change_number(view);
    const nanos time = timeline_of(view)->changes.times.items[number - 1];
    playback_sentence(view->analysis, &involved, time, &change);
    return label("%s %zu of %zu, %s s: %s", time == view->nav->at.cursor ? "Frame" : "After frame",
                 number, timeline_of(view)->changes.times.count,
                 nanos_moment(time, MICROSECOND).text, change.text);
}

/* The last line: the stall's verdict, or where the critical path is. */
static struct label footnote(const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    struct slice step;
    if (navigation_in_stall(view->nav))
        return label("Why: %s%s", why_verdict(analysis, &timeline_of(view)->why).text,
                     timeline_of(view)->why.inferred ? "; some wakers are inferred" : "");
    const struct queue queue = analysis->filter.objects
                                   ? stretches_queue_at(analysis, &view->axis, view->nav->at.cursor)
                                   : (struct queue){0};
    if (queue.count)
        return label("Held by %s; queue: %s",
                     queue.holder ? words_thread(analysis, queue.holder).text : "nobody known",
                     queue.names.text);
    if (!store_slice_at(analysis->store, PATH_TRACK, view->nav->at.cursor, &step))
        return (struct label){0};
    return label("Critical path: %s %s (%s)", words_thread(analysis, step.thread).text,
                 words_step(analysis, &step).text, BEHAVIOUR_NAMES[step.state]);
}

static void draw_link(const struct analysis *analysis, int y, int depth,
                      const struct wait_chain *chain, size_t link)
{
    const struct label text = playback_link(analysis, chain, link);
    int x = 1 + 2 * MAX(depth - 1, 0);
    if (depth > 0)
        x = draw_glyph(y, x, ROLE_BRANCH) + 1;
    x = draw_text(y, x, ROLE_PLAIN, text.text);
    const struct label site =
        words_site(analysis, link < chain->count ? chain->links[link].stack : 0);
    if (x + text_width(site.text) + 3 <= COLS)
        draw_right(y, ROLE_FAINT, site.text);
}

/* Where room is short the middle of the chain is left out, since its end is the cause. */
static int draw_chain(const struct view *view, struct area area)
{
    const struct analysis *analysis = view->analysis;
    struct wait_chain chain;
    playback_chain(analysis, view->nav->at.thread, view->nav->at.cursor, &chain);
    if (area.height < 1 || !view->nav->at.thread)
        return area.top;
    if (chain.count == 0) {
        const bool early =
            view->nav->at.cursor < trace_thread(analysis->trace, view->nav->at.thread)->start;
        draw_text(area.top, 1, ROLE_FAINT,
                  label("%s %s", words_thread(analysis, view->nav->at.thread).text,
                        early ? "has not appeared yet" : "has ended")
                      .text);
        return area.top + 1;
    }
    const int links =
        (int)chain.count + (*playback_link(analysis, &chain, chain.count).text != '\0');
    const int shown = MIN(links, area.height);
    const int skipped = shown >= 3 ? MAX((int)chain.count - shown, 0) : 0;
    for (int row = 0; row < shown; row++) {
        if (row == 1 && skipped)
            draw_text(area.top + row, draw_glyph(area.top + row, 1, ROLE_BRANCH) + 1, ROLE_FAINT,
                      label("through %d more threads", skipped + 1).text);
        else
            draw_link(analysis, area.top + row, row, &chain, (size_t)(row ? row + skipped : 0));
    }
    return area.top + shown;
}

void detail_draw(struct view *view, struct area area)
{
    if (area.height < 2)
        return;
    const int bottom = area.top + area.height;
    const bool in_stall = navigation_in_stall(view->nav);
    draw_rule(area.top, (in_stall ? stall_title(view) : moment_title(view)).text);
    struct page sentence = screen_page();
    page_add_text(&sentence, LINE_HEADING, 0, change_sentence(view).text);
    int y = draw_page((struct area){area.top + 1, MIN(2, area.height - 1)}, &sentence);
    page_free(&sentence);
    y = draw_chain(view, (struct area){y, bottom - y - (area.height >= DETAIL_ROWS)});
    /* The rest stays on one row while chains of different lengths come and go. */
    y = MIN(MAX(y, area.top + DETAIL_ROWS - 1), bottom);
    struct page note = screen_page();
    page_add_text(&note, in_stall ? LINE_WARNING : LINE_NOTE, 0, footnote(view).text);
    draw_page((struct area){y, MIN(bottom - y, 2)}, &note);
    page_free(&note);
    if (in_stall && bottom - y > 4) {
        struct page totals = screen_page();
        page_add_table(&totals, table_of_why(view->analysis, &timeline_of(view)->why),
                       (size_t)(bottom - y - 4), 0);
        draw_page((struct area){y + 2, bottom - y - 2}, &totals);
        page_free(&totals);
    }
}
