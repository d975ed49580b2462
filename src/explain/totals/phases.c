#include "explain/totals/phases.h"

#include "explain/sites/roles.h"
#include "explain/sites/sites.h"

#define COLUMNS 512
/* Time at other levels counts so many times against a phase, so it is at most a tenth of it. */
#define OTHER_LEVELS_WEIGHT 9
/* Each round looks closer at what the last one found. */
#define ROUNDS_MAX 6
#define SLICES_TO_AN_EDGE 65536
#define THREADS_TALLIED 1024
#define SLICES_TALLIED 200000
#define SUMS_PLACED 8
#define SAMPLES_READ 64
/* What is less than this fraction of one thread is left out. */
#define SLIGHT_FRACTION 20

struct run {
    size_t first, end; /* columns */
    double score;
};

static double score_of(const struct state_times *times, enum level level)
{
    double score = 0;
    for (enum level other = 0; other < LEVEL_COUNT; other++)
        score += (double)times->states[other] * (other == level ? 1 : -OTHER_LEVELS_WEIGHT);
    return score;
}

/* The best of those that overlap the wanted time. Where the level is everywhere too brief to fill
 * a column, it is the column that has most of it. */
static struct run best_run(const struct state_times *cells, struct columns columns,
                           struct link wanted)
{
    struct run best = {0};
    struct run open = {0};
    size_t fullest = 0;
    nanos most = 0;
    for (size_t i = 0; i < columns.count; i++) {
        const nanos from = columns.from + (nanos)i * columns.step;
        if (open.score <= 0)
            open = (struct run){.first = i};
        open.score += score_of(&cells[i], wanted.level);
        open.end = i + 1;
        const bool has_begun = from + columns.step > wanted.from;
        if (has_begun && columns.from + (nanos)open.first * columns.step < wanted.to &&
            open.score > best.score)
            best = open;
        if (has_begun && from < wanted.to && cells[i].states[wanted.level] > most) {
            most = cells[i].states[wanted.level];
            fullest = i;
        }
    }
    return best.end ? best : (struct run){fullest, most ? fullest + 1 : 0, 0};
}

/* Moves an edge to the nearest change of level: outwards if it lies in the level, else inwards. */
static nanos exact_edge(const struct analysis *analysis, enum level level, nanos edge, bool is_end)
{
    struct cursor cursor = CURSOR(analysis->store, CONCURRENCY_TRACK);
    const struct slice *slice = cursor_seek_or_last(&cursor, edge - is_end);
    const bool is_inside = slice && slice->state == level;
    const bool forward = is_inside == is_end;
    for (int read = 0; slice && (slice->state == level) == is_inside && read < SLICES_TO_AN_EDGE;
         read++) {
        edge = forward ? slice->end : slice->start;
        slice = forward ? cursor_next(&cursor) : cursor_previous(&cursor);
    }
    cursor_close(&cursor);
    return CLAMP(edge, analysis->totals.start, analysis->totals.end);
}

/* The one that has most of its time between `from` and `to`, however far it reaches beyond. */
static struct link phases_within(const struct analysis *analysis, enum level level, nanos from,
                                 nanos to)
{
    const struct link wanted = {from, to, TO_LEVEL, .level = level};
    struct link phase = wanted;
    struct state_times *cells = mem_alloc(COLUMNS, sizeof *cells);
    from = analysis->totals.start;
    to = analysis->totals.end;
    for (int round = 0; round < ROUNDS_MAX; round++) {
        const nanos step = MAX((to - from + COLUMNS - 1) / COLUMNS, 1);
        const struct columns columns = {from, step, (size_t)((to - from + step - 1) / step)};
        memset(cells, 0, COLUMNS * sizeof *cells);
        store_state_times(analysis->store, &CONCURRENCY_TRACK, 1, columns, cells);
        const struct run run = best_run(cells, columns, wanted);
        if (!run.end && !round)
            phase.from = phase.to = 0;
        if (!run.end)
            break;
        phase.from = from + (nanos)run.first * step;
        phase.to = MIN(from + (nanos)run.end * step, to);
        from = MAX(phase.from - step, analysis->totals.start);
        to = MIN(phase.to + step, analysis->totals.end);
    }
    free(cells);
    if (phase.to) {
        phase.from = exact_edge(analysis, level, phase.from, false);
        phase.to = exact_edge(analysis, level, phase.to, true);
    }
    return phase.from < phase.to ? phase : (struct link){.target = TO_LEVEL, .level = level};
}

struct link phases_longest(const struct analysis *analysis, enum level level)
{
    return phases_within(analysis, level, 0, NANOS_MAX);
}

struct link phases_of_moment(const struct analysis *analysis, struct link moment)
{
    if (moment.target != TO_MOMENT || moment.level != LEVEL_SERIAL ||
        analysis->diagnosis.lead != JOB_RUN)
        return EVERYTHING;
    const struct link around = phases_within(analysis, LEVEL_SERIAL, moment.from, moment.to);
    const bool holds_moment = 2 * nanos_overlap(around.from, around.to, moment.from, moment.to) >=
                              moment.to - moment.from;
    return holds_moment ? around
                        : phases_within(analysis, LEVEL_SERIAL, moment.from,
                                        trace_thread(analysis->trace, moment.thread)->end);
}

static void add_slice(const struct analysis *analysis, struct tally *tally, thread_id thread,
                      const struct slice *slice, nanos time)
{
    const struct link to_thread = {.target = TO_THREAD, .thread = thread};
    if (slice->state == STATE_WAITING) {
        tally_add(tally, sites_is_for_work(analysis, thread, slice) ? DOING_IDLE_WAIT : DOING_WAIT,
                  slice->object, time,
                  (struct link){.target = slice->object ? TO_OBJECT : TO_THREAD,
                                .thread = thread,
                                .object = slice->object,
                                .stack = slice->stack});
    } else if (state_is_active(slice->state)) {
        const char *role = roles_of(analysis, thread);
        struct sum *sum =
            tally_add(tally, slice->state == STATE_RUNNING ? DOING_RUNNING : DOING_WANTING_CPU,
                      role ? map_hash(role, strlen(role)) : analysis->families[thread].first, time,
                      to_thread);
        if (sum->count == 1)
            sum->parts[PHASE_FIRST_THREAD] = thread;
        sum->parts[PHASE_HAS_MANY] |= sum->parts[PHASE_FIRST_THREAD] != thread;
    }
}

/* What is read of the thread's time in the phase stands for all of it, and for `weight` threads. */
static void add_thread(const struct analysis *analysis, struct link phase, struct tally *tally,
                       thread_id thread, size_t most, double weight)
{
    const nanos end = MIN(phase.to, trace_thread(analysis->trace, thread)->end);
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    VEC(struct slice) read = {0};
    for (const struct slice *slice = cursor_seek(&cursor, phase.from);
         slice && slice->start < end && read.count < most; slice = cursor_next(&cursor))
        VEC_PUSH(&read, *slice);
    cursor_close(&cursor);
    if (read.count == most) {
        const nanos start = MAX(read.items->start, phase.from);
        weight *= (double)(end - start) / (double)MAX(MIN(VEC_LAST(&read)->end, end) - start, 1);
    }
    VEC_EACH (slice, &read)
        add_slice(
            analysis, tally, thread, slice,
            (nanos)(weight * (double)nanos_overlap(slice->start, slice->end, phase.from, end)));
    VEC_FREE(&read);
}

static void add_threads(const struct analysis *analysis, struct link phase, struct tally *tally)
{
    VEC(thread_id) alive = {0};
    VEC_EACH (id, &analysis->program.threads) {
        const struct thread *thread = trace_thread(analysis->trace, *id);
        if (thread->start < phase.to && thread->end > phase.from)
            VEC_PUSH(&alive, *id);
    }
    const size_t count = MIN(alive.count, THREADS_TALLIED);
    for (size_t i = 0; i < count; i++)
        add_thread(analysis, phase, tally, alive.items[i * alive.count / count],
                   SLICES_TALLIED / count, (double)alive.count / (double)count);
    VEC_FREE(&alive);
}

static int by_relevance(const void *left, const void *right)
{
    const struct sum *a = left;
    const struct sum *b = right;
    if (a->group_time != b->group_time)
        return COMPARE(b->group_time, a->group_time);
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->key, b->key);
}

/* Returns how many of the sums are worth telling, which come first. */
static size_t put_causes_first(struct link phase, struct tally *tally)
{
    const enum level level = phase.level;
    size_t count = 0;
    VEC_EACH (sum, &tally->sums) {
        const bool is_active = sum->scope == DOING_RUNNING || sum->scope == DOING_WANTING_CPU;
        /* Where CPUs are to spare it is the waits that leave them so. */
        const bool leads = is_active == (level != LEVEL_UNDER && level != LEVEL_IDLE);
        const bool is_slight = sum->time < (phase.to - phase.from) / SLIGHT_FRACTION;
        sum->group_time = is_slight ? 0 : sum->scope == DOING_IDLE_WAIT ? 1 : 2 + leads;
        count += !is_slight;
    }
    VEC_SORT(&tally->sums, by_relevance);
    return count;
}

/* Counts each named function of the program once for the sample, innermost first. */
static void add_functions(const struct analysis *analysis, struct tally *functions,
                          const struct slice *sample)
{
    const struct trace *trace = analysis->trace;
    for (stack_id id = sites_stack_info(analysis, sample->stack)->site; id;
         id = sites_stack_info(analysis, stacks_frame(&trace->stacks, id)->caller)->site) {
        if (!stacks_has_symbol(&trace->stacks, &trace->names, id))
            continue;
        struct sum *sum = tally_add(functions, 0, stacks_frame(&trace->stacks, id)->function, 1,
                                    (struct link){.stack = id});
        sum->count -= sum->link.to == sample->end;
        sum->link.to = sample->end;
    }
}

/* The innermost function that has at least half of the thread's samples, as on its row. Where there
 * is none, the one in which most samples end; or 0. */
static stack_id typical_frame(const struct analysis *analysis, struct link phase, thread_id thread)
{
    const nanos step = (phase.to - phase.from) / SAMPLES_READ;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_SAMPLES, thread});
    struct tally functions = {0};
    int64_t samples = 0;
    struct tally leaves = {0};
    for (const struct slice *sample = cursor_seek(&cursor, phase.from);
         sample && sample->start < phase.to; sample = cursor_seek(&cursor, sample->end + step)) {
        const stack_id user = sites_stack_info(analysis, sample->stack)->user;
        add_functions(analysis, &functions, sample);
        const struct frame *innermost = user ? stacks_frame(&analysis->trace->stacks, user) : NULL;
        if (innermost)
            tally_add(&leaves, innermost->module, innermost->function, 1,
                      (struct link){.stack = user});
        samples++;
    }
    cursor_close(&cursor);
    tally_rank(&leaves, false);
    stack_id frame = leaves.sums.count ? leaves.sums.items->link.stack : 0;
    int64_t fewest = samples + 1;
    VEC_EACH (sum, &functions.sums) {
        if (2 * sum->count >= samples && sum->count < fewest) {
            fewest = sum->count;
            frame = sum->link.stack;
        }
    }
    tally_free(&functions);
    tally_free(&leaves);
    return frame;
}

void phases_tally(const struct analysis *analysis, struct link phase, struct tally *tally)
{
    add_threads(analysis, phase, tally);
    map_free(&tally->by_key);
    tally->sums.count = put_causes_first(phase, tally);
    for (size_t i = 0; i < MIN(tally->sums.count, SUMS_PLACED); i++) {
        struct sum *sum = &tally->sums.items[i];
        if (sum->scope == DOING_RUNNING)
            sum->link.stack = typical_frame(analysis, phase, sum->link.thread);
    }
}

thread_id phases_main_thread(const struct analysis *analysis, struct link phase)
{
    struct tally tally = {0};
    phases_tally(analysis, phase, &tally);
    const thread_id thread = tally.sums.count ? tally.sums.items->link.thread : 0;
    tally_free(&tally);
    return filter_has_thread(&analysis->filter, thread) ? thread : 0;
}
