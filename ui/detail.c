#include "ui/detail.h"

#include "analysis/wording/words.h"
#include "base/text.h"
#include "ui/stepping.h"
#include "ui/view.h"

static struct label stall_title(const struct scene *scene)
{
    const struct label sentence = words_stall_sentence(scene->analysis, &scene->place.stall);
    const size_t rank = scene_rank_of(scene, &scene->place.stall);
    if (!rank)
        return sentence;
    return label("Stall %zu of %lld%s: %s", rank, (long long)scene->analysis->stalls.found,
                 scene->analysis->lacks_stalls ? " or more" : "", sentence.text);
}

static struct label moment_title(const struct scene *scene)
{
    const nanos cursor = scene->place.cursor;
    const struct label time = nanos_moment(cursor, MIN(MICROSECOND, scene->place.span / 100));
    struct slice level;
    if (!store_slice_at(scene->analysis->store, CONCURRENCY_TRACK, cursor, &level))
        return label("%s s", time.text);
    return label("%s s: %s active (%s)", time.text, label_count(level.active, "thread").text,
                 LEVEL_NAMES[level.state]);
}

static size_t frame_number(const struct scene *scene)
{
    size_t number = 0;
    VEC_EACH (time, &scene->frames.times)
        number += *time <= scene->place.cursor;
    return number;
}

static struct label frame_sentence(struct scene *scene)
{
    const struct thread_set involved = *stepping_cast(scene);
    struct label change = {0};
    if (!scene_in_stall(scene)) {
        playback_sentence(scene->analysis, &involved, scene->place.cursor, &change);
        return change;
    }
    const size_t number = frame_number(scene);
    const nanos time = scene->frames.times.items[number - 1];
    playback_sentence(scene->analysis, &involved, time, &change);
    return label("%s %zu of %zu, %s s: %s", time == scene->place.cursor ? "Frame" : "After frame",
                 number, scene->frames.times.count, nanos_moment(time, MICROSECOND).text,
                 change.text);
}

/* The last line: the stall's verdict, or where the critical path is. */
static struct label footnote(const struct scene *scene)
{
    const struct analysis *analysis = scene->analysis;
    struct slice step;
    if (scene_in_stall(scene))
        return label("Why: %s%s", why_verdict(analysis, &scene->why).text,
                     scene->why.inferred ? "; some wakers are inferred" : "");
    const struct queue queue = analysis->filter.objects
                                   ? lane_queue_at(analysis, &scene->scale, scene->place.cursor)
                                   : (struct queue){0};
    if (queue.count)
        return label("Held by %s; queue: %s",
                     queue.holder ? words_thread(analysis, queue.holder).text : "nobody known",
                     queue.names.text);
    if (!store_slice_at(analysis->store, PATH_TRACK, scene->place.cursor, &step))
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
static int draw_chain(const struct scene *scene, struct area area)
{
    const struct analysis *analysis = scene->analysis;
    struct wait_chain chain;
    playback_chain(analysis, scene->place.thread, scene->place.cursor, &chain);
    if (area.height < 1 || !scene->place.thread)
        return area.top;
    if (chain.count == 0) {
        const bool early =
            scene->place.cursor < trace_thread(analysis->trace, scene->place.thread)->start;
        draw_text(area.top, 1, ROLE_FAINT,
                  label("%s %s", words_thread(analysis, scene->place.thread).text,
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

void detail_draw(struct scene *scene, struct area area)
{
    if (area.height < 2)
        return;
    const int bottom = area.top + area.height;
    const bool in_stall = scene_in_stall(scene);
    draw_rule(area.top, (in_stall ? stall_title(scene) : moment_title(scene)).text);
    struct page sentence = view_page();
    page_add_text(&sentence, LINE_HEADING, 0, frame_sentence(scene).text);
    int y = draw_page((struct area){area.top + 1, MIN(2, area.height - 1)}, &sentence);
    page_free(&sentence);
    y = draw_chain(scene, (struct area){y, bottom - y - (area.height >= DETAIL_ROWS)});
    /* The rest stays on one row while chains of different lengths come and go. */
    y = MIN(MAX(y, area.top + DETAIL_ROWS - 1), bottom);
    struct page note = view_page();
    page_add_text(&note, in_stall ? LINE_WARNING : LINE_NOTE, 0, footnote(scene).text);
    draw_page((struct area){y, MIN(bottom - y, 2)}, &note);
    page_free(&note);
    if (in_stall && bottom - y > 4) {
        struct page totals = view_page();
        page_add_table(&totals, table_of_why(scene->analysis, &scene->why),
                       (size_t)(bottom - y - 4), 0);
        draw_page((struct area){y + 2, bottom - y - 2}, &totals);
        page_free(&totals);
    }
}
