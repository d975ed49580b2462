#include "ui/timeline/stack_pane.h"

#include "base/text.h"
#include "explain/sites/sites.h"
#include "model/runtimes/runtimes.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"

/* A heading and two frames. */
#define ROWS_MIN 3
/* With fewer, every row goes to a frame of the program's own. */
#define ROWS_ENOUGH 6
#define COLUMN_CELLS_MIN 38
#define COLUMN_CELLS_MAX 76

struct column_line {
    struct label text;
    bool is_faint;
};

struct stack_column {
    struct column_line *items;
    size_t count, capacity;
};

/* A brief slice seldom has a sample of its own. Its `start` is 0 if none is near either. */
static struct slice sample_for(const struct analysis *analysis, const struct slice *slice,
                               nanos time)
{
    struct slice sample = {0};
    if (state_is_active(slice->state) &&
        !calls_sample_near(analysis, slice->thread, time, slice->start, slice->end, &sample))
        calls_sample_near(analysis, slice->thread, time, slice->start - SAMPLE_REACH,
                          slice->end + SAMPLE_REACH, &sample);
    return sample;
}

stack_id stack_pane_stack_of(const struct analysis *analysis, const struct slice *slice, nanos time)
{
    struct slice sample = {.stack = slice->stack};
    if (slice->state == STATE_RUNNING)
        calls_sample_near(analysis, slice->thread, time, slice->start, slice->end, &sample);
    return sample.stack;
}

static struct label heading_of(const struct analysis *analysis, const struct slice *slice,
                               const struct slice *sample, nanos time, nanos cell)
{
    const struct label who = words_thread(analysis, slice->thread);
    if (!sample->stack)
        return label("Stack of %s", who.text);
    if (llabs(sample->start - time) < cell)
        return label("Stack of %s, sampled", who.text);
    return label("Stack of %s, sampled %s %s", who.text,
                 nanos_span(llabs(sample->start - time)).text,
                 sample->start < time ? "before" : "after");
}

/* Several frames of one file that have no names make one line. If so, moves to the last of them. */
static bool add_unnamed(struct stack_column *column, const struct trace *trace, stack_id *id)
{
    const name_id module = stacks_frame(&trace->stacks, *id)->module;
    stack_id last = *id;
    uint64_t count = 0;
    for (stack_id at = *id; at && stacks_frame(&trace->stacks, at)->module == module &&
                            !stacks_has_symbol(&trace->stacks, &trace->names, at);
         at = stacks_frame(&trace->stacks, at)->caller, count++)
        last = at;
    if (count < 2)
        return false;
    VEC_PUSH(column,
             (struct column_line){label("  %s of %s", label_count(count, "unnamed frame").text,
                                        basename(names_text(&trace->names, module))),
                                  true});
    *id = last;
    return true;
}

/* The kernel's frames are many, and mostly the scheduler's. Where rows are short, so go those of
 * the runtimes, but for the one that the program called. */
static void add_frames(struct stack_column *column, const struct analysis *analysis, stack_id stack,
                       size_t rows)
{
    const struct trace *trace = analysis->trace;
    const struct stack_info *info = sites_stack_info(analysis, stack);
    stack = info->user ? info->user : stack;
    size_t depth = 0;
    for (stack_id id = stack; id; id = stacks_frame(&trace->stacks, id)->caller)
        depth++;
    for (stack_id id = stack; id; id = stacks_frame(&trace->stacks, id)->caller) {
        const stack_id caller = stacks_frame(&trace->stacks, id)->caller;
        const bool is_of_runtime = runtime_of_frame(&trace->stacks, &trace->names, id);
        const bool is_needless =
            is_of_runtime && info->site && (caller != info->site || rows < ROWS_ENOUGH);
        if (!is_of_runtime && add_unnamed(column, trace, &id))
            continue;
        if (!is_needless || depth < rows)
            VEC_PUSH(column,
                     (struct column_line){
                         label("  %s", stacks_describe(&trace->stacks, &trace->names, id).text),
                         is_of_runtime || !stacks_has_symbol(&trace->stacks, &trace->names, id)});
    }
    if (column->count > rows && rows >= ROWS_ENOUGH)
        column->items[rows - 1] = (struct column_line){
            label("  and %s", label_count(column->count - rows + 1, "caller").text), true};
    column->count = MIN(column->count, rows);
}

static void fill_column(struct stack_column *column, const struct view *view,
                        const struct slice *slice, size_t rows)
{
    const struct analysis *analysis = view->analysis;
    const nanos time = view->nav->at.cursor;
    const bool has_own = slice->state != STATE_RUNNING && slice->stack;
    const struct slice sample = has_own ? (struct slice){0} : sample_for(analysis, slice, time);
    if (!has_own && !sample.stack)
        return;
    VEC_PUSH(column, (struct column_line){
                         heading_of(analysis, slice, &sample, time, view->axis.step), false});
    add_frames(column, analysis, has_own ? slice->stack : sample.stack, rows);
}

static void add_line(struct page *page, const struct stack_column *columns, size_t count,
                     size_t line)
{
    const int cells = count > 1 ? MIN(page->width / 2, COLUMN_CELLS_MAX) : page->width;
    struct buffer text = {0};
    struct colour_runs runs = {0};
    for (size_t i = 0; i < count; i++) {
        if (line >= columns[i].count)
            continue;
        const struct column_line *own = &columns[i].items[line];
        buffer_printf(&text, "%*s", (int)i * cells - text_width(buffer_text(&text)), "");
        text_fit(&text, shorten_name(own->text.text, cells - 2).text, cells - 2);
        if (own->is_faint)
            colour_runs_add(&runs, (int)i * cells, cells, MEANS_LITTLE);
    }
    page_add_line(page, line ? LINE_PLAIN : LINE_HEADING, &text)->runs = runs;
}

void stack_pane_fill(const struct view *view, struct page *page, const struct wait_chain *chain,
                     int rows)
{
    const bool has_gap = rows > ROWS_ENOUGH;
    struct stack_column columns[2] = {0};
    if (rows < ROWS_MIN || !chain->count)
        return;
    fill_column(&columns[0], view, chain->links, (size_t)(rows - has_gap));
    size_t count = columns[0].count > 0;
    if (chain->count > 1 && (!count || page->width >= 2 * COLUMN_CELLS_MIN)) {
        fill_column(&columns[count], view, &chain->links[chain->count - 1],
                    (size_t)(rows - has_gap));
        count += columns[count].count > 0;
    }
    if (count && has_gap)
        page_add_blank(page);
    for (size_t line = 0; line < MAX(columns[0].count, columns[1].count); line++)
        add_line(page, columns, count, line);
    VEC_FREE(&columns[0]);
    VEC_FREE(&columns[1]);
}
