/* Samples are noisy, and the innermost function changes with nearly each. So a label names the
 * innermost function that most samples of a stretch were under, of those whose stretch is wide
 * enough for their name. Zooming in widens the stretches, and so goes deeper into the code:
 *
 *     innermost      a b a c b a b c    d e d d e d e d
 *     their callers  parse parse parse  render render        the labels, until a to e fit
 *     outermost      main main main main main main main                                         */
#include "ui/charts/functions.h"

#include <math.h>

#include "base/text.h"
#include "present/wording/shorten.h"
#include "ui/charts/probes.h"

#define SAMPLES_A_CELL 3
/* A stretch has no label if it is narrower than this, and a name is cut to no less than the next.
 */
#define STRETCH_CELLS_MIN 5
#define NAME_CELLS_WANTED 20
/* On a full bar, the innermost function is worth showing even if it is cut to this. */
#define CUT_CELLS_MIN 7
/* Fewer samples than this may agree by chance, so they make a stretch only if they are all. */
#define SAMPLES_TO_AGREE 4
/* Or if they are so many cells apart, since the user has then zoomed in to see each. */
#define CLOSE_UP_CELLS 10

struct sample {
    int cell;
    stack_id stack;
};

struct samples {
    struct sample *items;
    size_t count, capacity;
};

/* Samples in a row, of which more than half are under the callee. */
struct run {
    uint32_t callee;
    int first, last; /* samples */
    int hits;
    int lead;     /* of hits over misses, up to `seen` */
    int best;     /* the greatest lead, which was at `last` */
    int seen;     /* its latest sample */
    int distance; /* from the innermost function, summed over the hits */
    int first_cell, end_cell;
};

struct runs {
    struct run *items;
    size_t count, capacity;
};

static void add_sample(void *context, int cell, const struct slice *sample)
{
    if (sample->stack)
        VEC_PUSH((struct samples *)context, (struct sample){cell, sample->stack});
}

static int by_cell(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    return a->cell != b->cell ? COMPARE(a->cell, b->cell) : COMPARE(a->stack, b->stack);
}

/* Zoomed in between two samples, a slice is known by one that lies beyond the screen's edge. */
static void add_sample_beyond(const struct code_painter *painter, thread_id thread, int cell,
                              struct samples *samples)
{
    const nanos time = axis_time(painter->axis, cell);
    struct slice slice;
    struct slice sample;
    if (store_slice_at(painter->analysis->store, track_of_thread(thread), time, &slice) &&
        slice.state == STATE_RUNNING &&
        calls_sample_near(painter->analysis, thread, time, slice.start, slice.end, &sample))
        add_sample(samples, cell, &sample);
}

static void gather(const struct code_painter *painter, const struct code_row *row,
                   struct samples *samples)
{
    for (const thread_id *thread = row->threads; thread < row->threads + row->count; thread++) {
        const size_t before = samples->count;
        if (!trace_thread(painter->analysis->trace, *thread)->samples)
            continue;
        probes_read(painter->analysis, painter->axis,
                    (struct probe){{TRACK_SAMPLES, *thread},
                                   row->first,
                                   row->end,
                                   row->count > 1 ? 1 : SAMPLES_A_CELL,
                                   painter->blocks / (int)row->count},
                    add_sample, samples);
        if (samples->count == before) {
            add_sample_beyond(painter, *thread, row->first, samples);
            add_sample_beyond(painter, *thread, row->end - 1, samples);
        }
    }
    if (row->count > 1)
        VEC_SORT(samples, by_cell);
}

static void extend_run(struct runs *runs, struct map *open, uint32_t callee, int sample,
                       int distance)
{
    const uint32_t place = map_get(open, 0, callee);
    struct run *run = place ? &runs->items[place - 1] : NULL;
    if (run && run->seen == sample)
        return;
    if (run)
        run->lead -= sample - run->seen - 1;
    /* A lead from long ago must not carry it across a stretch in which it is absent. */
    if (!run || run->lead <= 0 || run->best - run->lead > 2 * SAMPLES_TO_AGREE) {
        VEC_PUSH(runs, (struct run){callee, .first = sample});
        map_put(open, 0, callee, (uint32_t)runs->count);
        run = VEC_LAST(runs);
    }
    run->seen = sample;
    run->hits++;
    run->distance += distance;
    if (++run->lead >= run->best) {
        run->best = run->lead;
        run->last = sample;
    }
}

static int innermost_first(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    const int order = COMPARE((int64_t)a->distance * b->hits, (int64_t)b->distance * a->hits);
    if (order)
        return order;
    return a->best != b->best ? COMPARE(b->best, a->best) : COMPARE(a->callee, b->callee);
}

/* Cells in which the row is busy without a break, and their samples. */
struct stretch {
    int first, end;
    const struct sample *samples;
    int count;
};

/* The first cell that a sample stands for: the one halfway from the sample before. */
static int edge_before(const struct stretch *stretch, int sample)
{
    if (sample == 0 || sample == stretch->count)
        return sample ? stretch->end : stretch->first;
    return (stretch->samples[sample - 1].cell + stretch->samples[sample].cell + 1) / 2;
}

static void find_runs(const struct code_painter *painter, const struct stretch *stretch,
                      struct runs *runs)
{
    struct map open = {0};
    for (int i = 0; i < stretch->count; i++) {
        const struct calls calls =
            calls_of(painter->cache, painter->analysis->trace, stretch->samples[i].stack);
        for (uint32_t depth = calls.count; depth-- > 0;)
            extend_run(runs, &open, calls.items[depth], i, (int)(calls.count - 1 - depth));
    }
    map_free(&open);
    size_t kept = 0;
    VEC_EACH (run, runs) {
        run->first_cell = edge_before(stretch, run->first);
        run->end_cell = edge_before(stretch, run->last + 1);
        const bool is_close_up = run->end_cell - run->first_cell > CLOSE_UP_CELLS * run->hits;
        if (run->end_cell - run->first_cell >= STRETCH_CELLS_MIN &&
            (run->best >= MIN(SAMPLES_TO_AGREE, (stretch->count + 1) / 2) || is_close_up))
            runs->items[kept++] = *run;
    }
    runs->count = kept;
    VEC_SORT(runs, innermost_first);
}

static double mean_running(const struct code_painter *painter, const struct code_row *row,
                           int first, int end)
{
    double running = 0;
    for (int cell = first; cell < end; cell++)
        running += (double)row->cells[cell].states[STATE_RUNNING];
    return running / (end - first) / (double)painter->axis->step;
}

static bool is_solid(const struct code_painter *painter, const struct code_row *row, int first,
                     int end)
{
    return mean_running(painter, row, first, end) >= 0.75;
}

static void write_name(const struct code_painter *painter, const struct code_row *row, int first,
                       int cells, const char *text, const char *whole_name)
{
    const bool is_sought = *painter->query && strcasestr(whole_name, painter->query);
    const attr_t style = is_solid(painter, row, first, first + cells)
                             ? theme_label_style(ROLE_RUNNING)
                             : theme_style(ROLE_RUNNING);
    draw_within(row->y, painter->axis->left + first, cells, style | (is_sought ? A_UNDERLINE : 0),
                text);
}

/* Where the thread runs most, so that the name hides no wait; and of such places the most central.
 */
static int place_for_name(const struct code_painter *painter, const struct code_row *row,
                          const struct run *run, int width)
{
    const int middle = (run->first_cell + run->end_cell - width) / 2;
    int best = middle;
    double best_score = -INFINITY;
    for (int first = run->first_cell; first + width <= run->end_cell; first++) {
        double score = -abs(first - middle) / 4.0;
        for (int cell = first; cell < first + width; cell++)
            score += (double)row->cells[cell].states[STATE_RUNNING] / (double)painter->axis->step -
                     !row->cells[cell].states[STATE_RUNNING];
        best = score > best_score ? first : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

/* Narrows the run to the widest part of it that no other has taken. */
static void take_free_part(struct run *run, const bool *taken)
{
    int best_first = 0;
    int best_end = 0;
    for (int first = run->first_cell, end = first; first < run->end_cell; first = ++end) {
        while (end < run->end_cell && !taken[end])
            end++;
        if (end - first > best_end - best_first) {
            best_first = first;
            best_end = end;
        }
    }
    run->first_cell = best_first;
    run->end_cell = best_end;
}

static bool says_nothing(const char *name)
{
    return strcmp(name, "[unknown]") == 0 || strcmp(name, "[generated]") == 0;
}

/* On a full bar the name stands at the start, behind a dividing line. Elsewhere it hides the bars,
 * so it needs as much room again, unless it is the only one. */
static bool draw_run(const struct code_painter *painter, const struct code_row *row,
                     const struct stretch *stretch, const struct run *run, bool is_last_resort)
{
    const int cells = run->end_cell - run->first_cell;
    if (cells < STRETCH_CELLS_MIN)
        return false;
    const struct label name = calls_name(painter->cache, painter->analysis->trace, run->callee);
    const bool solid = is_solid(painter, row, run->first_cell, run->end_cell);
    const bool is_alone = cells * 4 >= (stretch->end - stretch->first) * 3;
    const int room = solid      ? cells - 1 - (run->end_cell < stretch->end)
                     : is_alone ? MAX(cells / 2, MIN(cells, NAME_CELLS_WANTED))
                                : cells / 2;
    const struct label text = calls_shorten(name.text, room);
    const int width = MIN(text_width(text.text), room);
    const bool is_cut =
        room < MIN(text_width(calls_own_name(shorten_function(name.text).text)), NAME_CELLS_WANTED);
    const bool bears_cutting =
        solid && (is_last_resort || (!run->distance && room >= CUT_CELLS_MIN));
    /* That everything is under main says nothing, unless nothing else can be said. */
    if ((is_cut && !bears_cutting) || (run->distance && strcmp(name.text, "main") == 0) ||
        says_nothing(name.text))
        return false;
    const char *divider = run->first_cell > stretch->first ? theme_glyph(ROLE_DIVIDER) : " ";
    /* Before its first sample the function is only a guess, so the name reaches at least to that.
     */
    const int latest = run->end_cell - width - 1;
    int start = CLAMP(stretch->samples[run->first].cell - width, run->first_cell, latest);
    while (solid && start < latest && !is_solid(painter, row, start, start + width + 1))
        start++;
    if (solid)
        write_name(painter, row, start, width + 1, label("%s%s", divider, text.text).text,
                   name.text);
    else
        write_name(painter, row, place_for_name(painter, row, run, width), width, text.text,
                   name.text);
    return true;
}

/* Where no function has most of the samples, the commonest innermost one still says something. */
static struct run commonest(const struct code_painter *painter, const struct stretch *stretch)
{
    enum {
        HITS,
        FIRST_SAMPLE
    };
    struct map counts = {0};
    struct run most = {.first_cell = stretch->first};
    for (int i = 0; i < stretch->count; i++) {
        const struct calls calls =
            calls_of(painter->cache, painter->analysis->trace, stretch->samples[i].stack);
        const uint32_t callee = calls.items[calls.count - 1];
        const int hits = (int)map_get(&counts, HITS, callee) + 1;
        map_put(&counts, HITS, callee, (uint32_t)hits);
        most.callee = hits > most.hits ? callee : most.callee;
        if (hits == 1)
            map_put(&counts, FIRST_SAMPLE, callee, (uint32_t)i + 1);
        most.hits = MAX(most.hits, hits);
    }
    most.first = (int)map_get(&counts, FIRST_SAMPLE, most.callee) - 1;
    map_free(&counts);
    most.end_cell = most.hits * 4 >= stretch->count ? stretch->end : stretch->first;
    return most;
}

static void draw_stretch(const struct code_painter *painter, const struct code_row *row,
                         const struct stretch *stretch, bool *taken)
{
    struct runs runs = {0};
    bool has_label = false;
    find_runs(painter, stretch, &runs);
    VEC_EACH (run, &runs) {
        take_free_part(run, taken);
        if (!draw_run(painter, row, stretch, run, false))
            continue;
        memset(taken + run->first_cell, true, (size_t)(run->end_cell - run->first_cell));
        has_label = true;
    }
    VEC_PUSH(&runs, commonest(painter, stretch));
    VEC_EACH (run, &runs)
        has_label = has_label || draw_run(painter, row, stretch, run, true);
    VEC_FREE(&runs);
}

static bool is_busy(const struct state_times *times)
{
    return times->states[STATE_RUNNING] > 0;
}

/* One cell in which it did not run does not end a stretch. */
static bool goes_on(const struct code_row *row, int cell)
{
    return cell < row->end &&
           (is_busy(&row->cells[cell]) || (cell + 1 < row->end && is_busy(&row->cells[cell + 1])));
}

/* A sample or two say little of a thousand brief runs, which is what a long, low stretch is. */
static bool is_well_sampled(const struct code_painter *painter, const struct code_row *row,
                            const struct stretch *stretch)
{
    return stretch->count >= SAMPLES_TO_AGREE - 1 ||
           mean_running(painter, row, stretch->first, stretch->end) >= 0.25;
}

void functions_draw(const struct code_painter *painter, struct code_row row)
{
    struct samples samples = {0};
    gather(painter, &row, &samples);
    bool *taken = mem_alloc((size_t)painter->axis->cells, sizeof *taken);
    for (size_t at = 0; at < samples.count;) {
        struct stretch stretch = {samples.items[at].cell, samples.items[at].cell + 1,
                                  samples.items + at, 0};
        while (stretch.first > row.first && is_busy(&row.cells[stretch.first - 1]) &&
               !taken[stretch.first - 1])
            stretch.first--;
        while (goes_on(&row, stretch.end))
            stretch.end++;
        for (; at < samples.count && samples.items[at].cell < stretch.end; at++)
            stretch.count++;
        if (stretch.end - stretch.first >= STRETCH_CELLS_MIN &&
            is_well_sampled(painter, &row, &stretch))
            draw_stretch(painter, &row, &stretch, taken);
    }
    free(taken);
    VEC_FREE(&samples);
}
