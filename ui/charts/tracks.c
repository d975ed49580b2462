#include "ui/charts/tracks.h"
#include "ui/charts/network_roles.h"

#include <math.h>

#include "base/text.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"
#include "explain/why/playback.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/charts/probes.h"

/* A handle that is a long name is shortened, but to no less than this. */
#define HANDLE_CELLS 14
/* Of the ways to label a wait, so many of the longest need a space at each end. */
#define PADDED_LABELS 3
#define ENDPOINTS_SEARCHED 256
/* So many of a cell's slices say whether its waits are for locks. */
#define SLICES_PROBED 12
/* A wait lasts a thread's whole life if it leaves less than this fraction of it. */
#define LIFE_FRACTION 20

struct state_times *tracks_state_times(const struct analysis *analysis, const struct axis *axis,
                                       const struct track *tracks, size_t count)
{
    struct state_times *cells = mem_alloc(count * (size_t)axis->cells, sizeof *cells);
    store_state_times(analysis->store, tracks, count, axis_columns(axis), cells);
    return cells;
}

nanos tracks_total_time(const struct state_times *times)
{
    nanos total = 0;
    for (size_t state = 0; state < SLICE_STATES; state++)
        total += times->states[state];
    return total;
}

struct state_times *tracks_mean_times(const struct analysis *analysis, const struct axis *axis,
                                      const struct track *tracks, size_t count, double full)
{
    struct state_times *cells = tracks_state_times(analysis, axis, tracks, count);
    for (size_t cell = 0; cell < (size_t)axis->cells; cell++) {
        for (size_t state = 0; state < STATE_COUNT; state++) {
            double sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += (double)cells[i * (size_t)axis->cells + cell].states[state];
            cells[cell].states[state] = (nanos)ceil(MIN(sum / full, (double)axis->step));
        }
    }
    return cells;
}

size_t tracks_largest_state(const struct state_times *times)
{
    size_t largest = 0;
    for (size_t state = 1; state < SLICE_STATES; state++)
        if (times->states[state] > times->states[largest])
            largest = state;
    return largest;
}

/* How a stretch off the CPU is drawn. */
struct wait_look {
    enum role role;
    struct label name, handle;
};

/* ROLE_COUNT for a reason that says no more than the object does. */
static enum role role_of_reason(enum reason_kind kind)
{
    static const enum role ROLES[WHAT_COUNT] = {
        [WHAT_PEER] = ROLE_PEER,         [WHAT_DISK] = ROLE_DISK,
        [WHAT_MEMORY] = ROLE_MEMORY,     [WHAT_KERNEL_LOCK] = ROLE_KERNEL_LOCK,
        [WHAT_QUOTA] = ROLE_QUOTA,       [WHAT_COLLECTOR] = ROLE_COLLECTOR,
        [WHAT_KERNEL] = ROLE_KERNEL_WAIT};
    if (REASON_KINDS[kind].what == WHAT_NETWORK)
        return network_role(kind);
    const enum role role = kind == REASON_DNS ? ROLE_DNS : ROLES[REASON_KINDS[kind].what];
    return REASON_KINDS[kind].for_work ? ROLE_IDLE : role ? role : ROLE_COUNT;
}

/* A pool's spare thread waits once, and is woken only to exit. That shows no habit, but is idle. */
static bool is_never_given_work(const struct analysis *analysis, thread_id id,
                                const struct slice *wait)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const nanos life = thread->end - thread->start;
    return thread->exited && wait->ended_by == WAKE_THREAD &&
           trace_process(analysis->trace, thread->process)->main != id &&
           life - (wait->end - wait->since) < life / LIFE_FRACTION &&
           object_kind_has(trace_object(analysis->trace, wait->object)->kind, TRAIT_BRINGS_WORK);
}

enum role tracks_role_of_wait(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait)
{
    const enum role of_reason = role_of_reason(sites_reason(analysis, wait).kind);
    if (of_reason != ROLE_COUNT)
        return of_reason;
    if (sites_is_lock(analysis, thread, wait))
        return ROLE_LOCK_WAIT;
    if (thread &&
        (sites_is_for_work(analysis, thread, wait) || is_never_given_work(analysis, thread, wait)))
        return ROLE_IDLE;
    return trace_object(analysis->trace, wait->object)->kind == OBJECT_SLEEP ? ROLE_SLEEP
                                                                             : ROLE_WAIT;
}

/* The program that serves the address; NULL if that is not known. */
static const char *program_at(const struct trace *trace, const char *address)
{
    for (size_t id = 1; id < MIN(trace->endpoints.count, ENDPOINTS_SEARCHED); id++) {
        const struct endpoint *endpoint = trace_endpoint(trace, (endpoint_id)id);
        const thread_id main = trace_process(trace, endpoint->process)->main;
        if (main && strcmp(names_text(&trace->names, endpoint->name), address) == 0)
            return trace_thread_name(trace, main);
    }
    return NULL;
}

static struct wait_look look_of_wait(const struct analysis *analysis, thread_id thread,
                                     const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    const struct wait_reason reason = sites_reason(analysis, wait);
    struct wait_look look = {.role = tracks_role_of_wait(analysis, thread, wait)};
    if (look.role == ROLE_IDLE && !object_is_join(object))
        return look;
    look.name = label("%s", words_object_name(analysis, wait->object));
    look.handle = words_handle(analysis, wait->object);
    if (reason.subject && role_of_reason(reason.kind) != ROLE_COUNT) {
        const char *program =
            look.role == ROLE_PEER ? program_at(analysis->trace, reason.subject) : NULL;
        look.name =
            program ? label("%s at %s", program, reason.subject) : label("%s", reason.subject);
        look.handle = label("%s", program ? program : reason.subject);
    } else if (look.role == ROLE_LOCK_WAIT && !object_is_lock(object) && !object_is_futex(object)) {
        look.name = words_lock(analysis, wait);
        look.handle = label("a lock");
    }
    return look;
}

enum role tracks_role_of_runnable(const struct analysis *analysis, const struct slice *slice,
                                  enum role usual)
{
    static const enum role ROLES[REASON_KIND_COUNT] = {[REASON_QUOTA] = ROLE_QUOTA,
                                                       [REASON_STEAL] = ROLE_STEAL,
                                                       [REASON_INTERRUPTS] = ROLE_INTERRUPTS,
                                                       [REASON_IDLE_CPU] = ROLE_IDLE_CPU};
    const enum role role = ROLES[reasons_get(&analysis->trace->reasons, slice->reason).kind];
    return role ? role : usual;
}

static int eighths_of(const struct axis *axis, const struct state_times *times)
{
    return (int)(8.0 * (double)times->states[STATE_RUNNING] / (double)axis->step + 0.5);
}

/* The bar's height is the share that the thread ran. Wanting a CPU shows once it is a third. */
static void draw_running(const struct axis *axis, int y, int cell, const struct state_times *times,
                         bool waits_for_locks)
{
    const char *bar = glyphs_bar(eighths_of(axis, times));
    const bool wants_cpu = tracks_runnable(times) * 3 >= axis->step;
    const bool only_wants_cpu =
        !eighths_of(axis, times) || !theme_pair_on(ROLE_RUNNING, ROLE_PREEMPTED);
    if (wants_cpu && only_wants_cpu && tracks_runnable(times) > times->states[STATE_RUNNING])
        draw_glyph(y, axis->left + cell, ROLE_PREEMPTED);
    else if (waits_for_locks && !eighths_of(axis, times))
        draw_glyph(y, axis->left + cell, ROLE_LOCK_WAIT);
    else if (wants_cpu || waits_for_locks)
        draw_bar_on(y, axis->left + cell, bar, waits_for_locks ? ROLE_LOCK_WAIT : ROLE_PREEMPTED);
    else
        draw_cell(y, axis->left + cell, ROLE_RUNNING, bar);
}

void tracks_draw_bars(const struct axis *axis, int y, const struct state_times *cells)
{
    for (int cell = 0; cell < axis->cells; cell++)
        if (cells[cell].states[STATE_RUNNING] || tracks_runnable(&cells[cell]))
            draw_running(axis, y, cell, &cells[cell], false);
}

static void draw_busy_cell(const struct analysis *analysis, const struct axis *axis, int y,
                           int cell, thread_id thread, const struct state_times *times,
                           bool waits_for_locks)
{
    struct state_times active = *times;
    active.states[STATE_WAITING] = 0;
    const size_t most = tracks_largest_state(&active);
    const bool ran = times->states[STATE_RUNNING];
    enum role role = most == STATE_UNKNOWN ? ROLE_UNKNOWN : ROLE_RUNNING;
    if (!active.states[most])
        return;
    if (most == STATE_WOKEN || most == STATE_PREEMPTED) {
        struct slice middle = {0};
        if (analysis->trace->reasons.all.count && active.states[most] * 3 >= axis->step)
            store_slice_at(analysis->store, track_of_thread(thread), axis_time(axis, cell),
                           &middle);
        /* Among many slices, waking is only one more way of wanting a CPU. */
        const bool only_wakes = most == STATE_WOKEN && !ran;
        role = tracks_role_of_runnable(analysis, &middle, only_wakes ? ROLE_WOKEN : ROLE_PREEMPTED);
    }
    const bool is_plain = role == ROLE_RUNNING || role == ROLE_PREEMPTED;
    if (ran && (is_plain || active.states[most] * 3 < axis->step))
        draw_running(axis, y, cell, times, waits_for_locks);
    else
        draw_glyph(y, axis->left + cell, role);
}

struct lock_probe {
    const struct analysis *analysis;
    thread_id thread;
    struct lock_share {
        nanos locks, waits;
    } * cells;
};

static void add_wait(void *context, int cell, const struct slice *slice)
{
    struct lock_probe *probe = context;
    if (slice->state != STATE_WAITING)
        return;
    probe->cells[cell].waits += slice->end - slice->start;
    if (filter_has_object(&probe->analysis->filter, slice->object) &&
        sites_is_lock(probe->analysis, probe->thread, slice))
        probe->cells[cell].locks += slice->end - slice->start;
}

static bool waits_between_work(const struct axis *axis, const struct state_times *times)
{
    return times->states[STATE_WAITING] * 3 >= axis->step && !tracks_only_waits(times);
}

/* Contention is many brief waits, of which none fills a cell. A cell that was not read is taken to
 * be like the one before. The caller frees them. */
static struct lock_share *find_lock_shares(const struct analysis *analysis, const struct axis *axis,
                                           thread_id thread, const struct state_times *cells,
                                           int blocks)
{
    struct lock_probe probe = {analysis, thread,
                               mem_alloc((size_t)axis->cells, sizeof *probe.cells)};
    int first = 0;
    int end = axis->cells;
    while (first < end && !waits_between_work(axis, &cells[first]))
        first++;
    while (first < end && !waits_between_work(axis, &cells[end - 1]))
        end--;
    probes_read(analysis, axis,
                (struct probe){track_of_thread(thread), first, end, SLICES_PROBED, blocks},
                add_wait, &probe);
    for (int cell = first + 1; cell < end; cell++)
        if (!probe.cells[cell].waits && waits_between_work(axis, &cells[cell - 1]))
            probe.cells[cell] = probe.cells[cell - 1];
    return probe.cells;
}

/* The wait that fills a cell, with its end and its ending taken from its last part. */
static struct slice wait_in(const struct analysis *analysis, const struct axis *axis,
                            thread_id thread, int cell, nanos *part_end)
{
    const nanos born = trace_thread(analysis->trace, thread)->start;
    struct slice part = {0};
    store_slice_at(analysis->store, track_of_thread(thread),
                   MAX(axis->from + axis->step * cell, born), &part);
    struct slice whole = playback_last_part(analysis, thread, &part);
    whole.since = MIN(whole.since, part.since);
    whole.stack = whole.stack ? whole.stack : part.stack;
    *part_end = part.end;
    return whole;
}

/* A wait that was interrupted and taken up again has one label across all its parts. */
struct wait_label {
    struct slice wait;
    struct wait_look look;
    int first, end; /* cells */
};

/* Who the wait comes down to, in words and in brief; both "" if that is no thread of the program.
 */
struct blame {
    struct label words, brief;
};

static struct blame blame_of(const struct analysis *analysis, const struct wait_label *pending)
{
    const struct slice *wait = &pending->wait;
    const thread_id thread = wait->waker ? wait->waker : wait->holder;
    const bool is_lock =
        pending->look.role == ROLE_LOCK_WAIT || pending->look.role == ROLE_KERNEL_LOCK;
    if (!thread || !analysis->program.members[thread] || pending->look.role == ROLE_IDLE ||
        wait->flags & SLICE_INFERRED)
        return (struct blame){0};
    const struct thread *other = trace_thread(analysis->trace, thread);
    const char *verb = !wait->waker ? "held" : is_lock ? "released" : "woken";
    const struct label who = words_thread(analysis, thread);
    return (struct blame){label(", %s by %s", verb, who.text), analysis->namesakes[other->name]
                                                                   ? label(", by %d", other->tid)
                                                                   : label(", by %s", who.text)};
}

static void draw_wait_label(const struct analysis *analysis, const struct axis *axis, int y,
                            thread_id thread, const struct wait_label *pending)
{
    const struct wait_look *look = &pending->look;
    const int room = pending->end - pending->first - 4;
    /* A parent's wait for its children tells nothing that the rows of those do not. */
    if (room < 0 || !*look->name.text ||
        !filter_has_object(&analysis->filter, pending->wait.object) ||
        trace_object(analysis->trace, pending->wait.object)->kind == OBJECT_CHILD)
        return;
    /* Its earlier parts may be out of sight. */
    const nanos since = pending->first == 0 && look->role == ROLE_LOCK_WAIT
                            ? whole_waits_first_began(analysis, thread, &pending->wait)
                            : pending->wait.since;
    const struct label length = label(", %s", nanos_span(pending->wait.end - since).text);
    const struct blame blame = blame_of(analysis, pending);
    const struct label handle = shorten_name(look->handle.text, MAX(room / 2, HANDLE_CELLS));
    const struct label texts[] = {
        label("%s%s%s", look->name.text, length.text, blame.words.text),
        label("%s%s%s", handle.text, length.text, blame.words.text),
        label("%s%s%s", handle.text, length.text, blame.brief.text),
        label("%s%s", handle.text, blame.brief.text),
        /* The glyphs say that much already. */
        strcmp(handle.text, "a lock") == 0 && *blame.brief.text ? label("%s", blame.brief.text + 2)
                                                                : handle,
    };
    size_t chosen = 0;
    while (chosen < COUNT_OF(texts) &&
           text_width(texts[chosen].text) > room + (chosen < PADDED_LABELS ? 0 : 2))
        chosen++;
    const char *text = chosen < COUNT_OF(texts) ? texts[chosen].text : look->handle.text;
    axis_draw_label(axis, y, pending->first, pending->end, theme_style(look->role), text, text);
}

void tracks_draw_waits(const struct analysis *analysis, const struct axis *axis, int y,
                       thread_id thread, const struct state_times *cells)
{
    struct wait_label pending = {0};
    for (int cell = 0; cell < axis->cells;) {
        nanos part_end = 0;
        const struct slice wait = tracks_only_waits(&cells[cell])
                                      ? wait_in(analysis, axis, thread, cell, &part_end)
                                      : (struct slice){0};
        if (wait.state != STATE_WAITING) {
            cell++;
            continue;
        }
        if (pending.first == pending.end || wait.end != pending.wait.end) {
            draw_wait_label(analysis, axis, y, thread, &pending);
            pending = (struct wait_label){wait, look_of_wait(analysis, thread, &wait), cell, cell};
        }
        /* Under a lock filter, other waits fade into the background. */
        const enum role role = pending.look.role;
        const bool wanted = filter_has_object(&analysis->filter, wait.object);
        do
            draw_cell(y, axis->left + cell++, wanted ? role : ROLE_FAINT, theme_glyph(role));
        while (cell < axis->cells && tracks_only_waits(&cells[cell]) &&
               axis_time(axis, cell) < part_end);
        pending.end = cell;
    }
    draw_wait_label(analysis, axis, y, thread, &pending);
}

void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, const struct state_times *cells, int blocks)
{
    struct lock_share *shares = find_lock_shares(analysis, axis, thread, cells, blocks);
    for (int cell = 0; cell < axis->cells; cell++) {
        const double for_locks = (double)cells[cell].states[STATE_WAITING] *
                                 (double)shares[cell].locks / (double)MAX(shares[cell].waits, 1);
        draw_busy_cell(analysis, axis, y, cell, thread, &cells[cell],
                       3 * for_locks >= (double)axis->step &&
                           for_locks > (double)tracks_runnable(&cells[cell]));
    }
    free(shares);
    tracks_draw_waits(analysis, axis, y, thread, cells);
}

void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid)
{
    const double median = (double)MAX(grid->all.lengths.median, 1);
    /* Where none stands out, none is drawn as if it did. */
    const double range = log(MAX((double)grid->all.lengths.most / median, UNUSUAL_TIMES));
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct distribution *lengths = &grid->items[cell].lengths;
        const double height = log(MAX((double)lengths->most / median, 1)) / range;
        if (lengths->count)
            draw_cell(y, axis->left + cell, ROLE_JOB, glyphs_bar((int)lround(1 + 7 * height)));
    }
}
