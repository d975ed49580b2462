/* A thread's trunk is the named functions of the program that all its stacks begin with. Among
 * threads of one name, the first function of the trunk is the role:
 *
 *     start_thread > read_input > parse             read_input
 *     start_thread > compress_blocks > deflate      compress_blocks
 *
 * Where a library starts them all through one function, the role is where their trunks part:
 *
 *     start_thread > pfs_spawn_thread > handle_connection     handle_connection
 *     start_thread > pfs_spawn_thread > flush_pages           flush_pages                       */
#include "explain/sites/roles.h"

#include <pthread.h>

#include "model/runtimes/runtimes.h"

/* Each costs a few blocks, so among more threads only the busiest get a role. */
#define THREADS_READ_MAX 1024
#define SAMPLES_READ 24
#define WAITS_READ 8
#define SLICES_READ 128
#define TRUNK_MAX 8
/* With fewer stacks, a trunk runs on into whatever the thread happened to be doing. */
#define STACKS_FOR_A_TRUNK 4
#define SAMPLES_FOR_A_LIBRARY 6

static const char *const *const TASK_STARTERS =
    PATTERNS("runtime.*", "*.gowrap[0-9]*", "java.lang.*Thread*", "jdk.internal.vm.*",
             "java.util.concurrent.*", "*$$Lambda*");

struct roles {
    pthread_mutex_t lock;
    bool found;
    struct names names;
    struct map by_thread; /* to one of `names` */
    struct map of_tasks;  /* to 1 + one of the trace's names */
};

struct trunk {
    name_id functions[TRUNK_MAX];
    uint32_t length;
};

struct candidate {
    thread_id id;
    const struct thread *thread;
    struct trunk trunk;
    bool is_well_seen;
    name_id module; /* in which it runs, or else starts */
    name_id role;   /* among the names of the roles */
};

struct sightings {
    stack_id stacks[SAMPLES_READ + WAITS_READ];
    size_t count;
};

struct roles *roles_new(void)
{
    struct roles *roles = mem_alloc(1, sizeof *roles);
    pthread_mutex_init(&roles->lock, NULL);
    return roles;
}

void roles_free(struct roles *roles)
{
    if (!roles)
        return;
    pthread_mutex_destroy(&roles->lock);
    names_free(&roles->names);
    map_free(&roles->by_thread);
    map_free(&roles->of_tasks);
    free(roles);
}

static void read_samples(const struct analysis *analysis, thread_id id, struct sightings *seen)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const nanos step = (thread->end - thread->start) / SAMPLES_READ;
    struct cursor cursor = CURSOR(analysis->store, (struct track){TRACK_SAMPLES, id});
    nanos time = thread->start;
    for (const struct slice *sample;
         seen->count < SAMPLES_READ && (sample = cursor_seek(&cursor, time));) {
        seen->stacks[seen->count++] = sample->stack;
        time = sample->end + (thread->samples > SAMPLES_READ ? step : 0);
    }
    cursor_close(&cursor);
}

static void read_waits(const struct analysis *analysis, thread_id id, struct sightings *seen)
{
    const size_t most = seen->count + WAITS_READ;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(id));
    const struct slice *slice = cursor_seek(&cursor, 0);
    for (int read = 0; slice && read < SLICES_READ && seen->count < most; read++) {
        if (slice->state == STATE_WAITING && slice->stack)
            seen->stacks[seen->count++] = slice->stack;
        slice = cursor_next(&cursor);
    }
    cursor_close(&cursor);
}

/* What one stack says of its thread. */
struct reading {
    struct trunk trunk;
    name_id module;       /* of the innermost frame outside the runtimes; 0 if there is none */
    name_id outer_module; /* of the outermost */
    bool is_whole;        /* it reaches the runtime that starts threads */
    bool is_of_task;
};

static struct reading read_stack(const struct trace *trace, stack_id stack)
{
    struct reading reading = {0};
    struct trunk *trunk = &reading.trunk;
    for (; stack; stack = stacks_frame(&trace->stacks, stack)->caller) {
        const struct frame *frame = stacks_frame(&trace->stacks, stack);
        const struct runtime *runtime = runtime_of_frame(&trace->stacks, &trace->names, stack);
        reading.is_whole = runtime && !frame->in_kernel;
        /* A goroutine's stack says nothing of the thread that carries it. */
        reading.is_of_task = runtime == &GO_RUNTIME;
        if (runtime)
            continue;
        reading.outer_module = frame->module;
        reading.module = reading.module ? reading.module : frame->module;
        if (!stacks_has_symbol(&trace->stacks, &trace->names, stack))
            continue;
        memmove(trunk->functions + 1, trunk->functions, sizeof trunk->functions - sizeof(name_id));
        trunk->functions[0] = frame->function;
        trunk->length = MIN(trunk->length + 1, TRUNK_MAX);
    }
    return reading;
}

/* Gives how often it occurs. */
static size_t commonest(const name_id *names, size_t count, name_id *found)
{
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t equal = 0;
        for (size_t other = i; other < count; other++)
            equal += names[other] == names[i];
        *found = equal > most ? names[i] : *found;
        most = MAX(most, equal);
    }
    return most;
}

static void cut_to_shared(struct trunk *trunk, const struct trunk *other)
{
    uint32_t shared = 0;
    while (shared < MIN(trunk->length, other->length) &&
           trunk->functions[shared] == other->functions[shared])
        shared++;
    trunk->length = shared;
}

/* Unwinding often stops short in hand-written assembly, so whole stacks count if there are any. */
static void find_trunk(struct candidate *candidate, const struct reading *readings, size_t count)
{
    name_id firsts[SAMPLES_READ + WAITS_READ] = {0};
    size_t voters = 0;
    bool has_whole = false;
    for (size_t i = 0; i < count; i++)
        has_whole |= readings[i].is_whole;
    for (size_t i = 0; i < count; i++)
        if (readings[i].is_whole || !has_whole)
            firsts[voters++] = readings[i].trunk.functions[0];
    name_id first = 0;
    const size_t votes = commonest(firsts, voters, &first);
    if (!first || votes * 3 < voters * 2)
        return;
    candidate->is_well_seen = votes >= STACKS_FOR_A_TRUNK;
    for (size_t i = 0; i < count; i++) {
        if (readings[i].trunk.functions[0] != first)
            continue;
        if (!candidate->trunk.length)
            candidate->trunk = readings[i].trunk;
        cut_to_shared(&candidate->trunk, &readings[i].trunk);
    }
}

static void examine(const struct analysis *analysis, struct candidate *candidate)
{
    struct sightings seen = {0};
    struct reading readings[COUNT_OF(seen.stacks)];
    name_id modules[COUNT_OF(seen.stacks)] = {0};
    size_t count = 0;
    size_t sampled = 0;
    name_id outer_module = 0;
    read_samples(analysis, candidate->id, &seen);
    const size_t samples = seen.count;
    read_waits(analysis, candidate->id, &seen);
    for (size_t i = 0; i < seen.count; i++) {
        readings[count] = read_stack(analysis->trace, seen.stacks[i]);
        if (readings[count].is_of_task)
            return;
        modules[count] = readings[count].module;
        outer_module = readings[count].is_whole && modules[count] ? readings[count].outer_module
                                                                  : outer_module;
        count += modules[count] || readings[count].trunk.length;
        sampled = i < samples ? count : sampled;
    }
    /* A pool's threads start in the library that has the pool, and run in the one that uses it. */
    const size_t votes = commonest(modules, sampled, &candidate->module);
    if (votes < SAMPLES_FOR_A_LIBRARY || votes * 3 < sampled * 2)
        candidate->module = outer_module;
    find_trunk(candidate, readings, count);
}

/* How many functions lead all the trunks to where they part; 0 if they never do. */
static uint32_t depth_of_parting(const struct candidate *group, size_t count)
{
    struct trunk shared = {0};
    uint32_t shortest = 0;
    for (const struct candidate *one = group; one < group + count; one++) {
        if (!one->is_well_seen)
            continue;
        shared = shortest ? shared : one->trunk;
        shortest = shortest ? MIN(shortest, one->trunk.length) : one->trunk.length;
        cut_to_shared(&shared, &one->trunk);
    }
    return shared.length < shortest ? shared.length : 0;
}

/* "libx264" for /usr/lib/libx264.so.164. The program's own file would only repeat its name. */
static name_id name_of_library(struct roles *roles, const char *path)
{
    const char *name = basename(path);
    const char *suffix = strstr(name, ".so");
    return suffix ? names_add(&roles->names, name, (size_t)(suffix - name)) : 0;
}

static bool has_name_of_process(const struct trace *trace, const struct thread *thread)
{
    const thread_id main = trace_process(trace, thread->process)->main;
    return main && trace_thread(trace, main)->name == thread->name;
}

/* A name that threads chose stays, unless it covers several roles. */
static void name_group(struct roles *roles, const struct trace *trace, struct candidate *group,
                       size_t count)
{
    const uint32_t depth = depth_of_parting(group, count);
    bool is_wanted = has_name_of_process(trace, group->thread);
    name_id seen = 0;
    for (struct candidate *one = group; one < group + count; one++) {
        const struct trunk *trunk = &one->trunk;
        const name_id start = trunk->length ? trunk->functions[MIN(depth, trunk->length - 1)] : 0;
        one->role = start ? names_intern(&roles->names, names_text(&trace->names, start))
                          : name_of_library(roles, names_text(&trace->names, one->module));
        if (!one->is_well_seen)
            continue;
        is_wanted |= seen && !depth && one->role != seen;
        seen = one->role;
    }
    for (const struct candidate *one = group; is_wanted && one < group + count; one++)
        if (one->role)
            map_put(&roles->by_thread, 0, one->id, one->role);
}

static int busiest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    const int order = COMPARE(b->thread->running, a->thread->running);
    return order ? order : COMPARE(a->id, b->id);
}

static int by_group(const void *left, const void *right)
{
    const struct thread *a = ((const struct candidate *)left)->thread;
    const struct thread *b = ((const struct candidate *)right)->thread;
    return a->process != b->process ? COMPARE(a->process, b->process) : COMPARE(a->name, b->name);
}

/* The function that a task was started in, which is the outermost that is not the scheduler's. */
static name_id start_of_task(const struct analysis *analysis, thread_id task)
{
    const struct trace *trace = analysis->trace;
    struct sightings seen = {0};
    name_id start = 0;
    read_waits(analysis, task, &seen);
    if (!seen.count)
        read_samples(analysis, task, &seen);
    for (stack_id at = seen.count ? *seen.stacks : 0; at;
         at = stacks_frame(&trace->stacks, at)->caller) {
        const name_id function = stacks_frame(&trace->stacks, at)->function;
        const bool starts_tasks =
            runtime_matches_any(TASK_STARTERS, names_text(&trace->names, function));
        start = function && !starts_tasks ? function : start;
    }
    return start;
}

static void find_roles(struct roles *roles, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    VEC(struct candidate) all = {0};
    VEC_EACH (id, &analysis->program.threads) {
        const struct thread *thread = trace_thread(trace, *id);
        if (analysis->namesakes[thread->name] && !thread->kind &&
            trace_process(trace, thread->process)->main != *id)
            VEC_PUSH(&all, (struct candidate){.id = *id, .thread = thread});
    }
    VEC_SORT(&all, busiest_first);
    all.count = MIN(all.count, THREADS_READ_MAX);
    VEC_EACH (candidate, &all)
        examine(analysis, candidate);
    VEC_SORT(&all, by_group);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && by_group(&all.items[first], &all.items[end]) == 0)
            end++;
        name_group(roles, trace, &all.items[first], end - first);
    }
    VEC_FREE(&all);
}

const char *roles_of(const struct analysis *analysis, thread_id thread)
{
    struct roles *roles = analysis->roles;
    if (!analysis->trace->stacks.frames.count)
        return NULL;
    pthread_mutex_lock(&roles->lock);
    if (!roles->found)
        find_roles(roles, analysis);
    roles->found = true;
    /* There may be many tasks, so each is read only when it is asked about. */
    if (trace_is_task(analysis->trace, thread) && !map_get(&roles->of_tasks, 0, thread))
        map_put(&roles->of_tasks, 0, thread, 1 + start_of_task(analysis, thread));
    const uint32_t of_task = map_get(&roles->of_tasks, 0, thread);
    pthread_mutex_unlock(&roles->lock);
    if (of_task)
        return of_task > 1 ? names_text(&analysis->trace->names, of_task - 1) : NULL;
    const name_id role = map_get(&roles->by_thread, 0, thread);
    return role ? names_text(&roles->names, role) : NULL;
}
