/* An address may turn out to lie in functions that were inlined, and so become several frames.
 * Since a caller must have a lower id than what it calls, all stacks get new ids, and all that
 * refers to a stack is written again. */
#include "ingest/late_names.h"

#include "base/progress.h"
#include "db/cursor.h"
#include "db/jobs.h"
#include "db/writer.h"
#include "ingest/ingest.h"
#include "track/waits/naming.h"

static int most_unnamed_first(const void *left, const void *right)
{
    const struct build *a = left;
    const struct build *b = right;
    return a->unnamed != b->unnamed ? COMPARE(b->unnamed, a->unnamed) : strcmp(a->id, b->id);
}

struct counter_of_addresses {
    const struct trace *trace;
    struct builds *builds;
    struct map by_id, seen;
};

static void count_address(struct counter_of_addresses *counter, name_id module, name_id build_id,
                          uint64_t address)
{
    const struct names *names = &counter->trace->names;
    if (!build_id)
        return;
    struct build *build =
        MAP_ITEM(&counter->by_id, 0, build_id, counter->builds,
                 (struct build){names_text(names, build_id), .path = names_text(names, module)});
    build->unnamed += address && !map_get(&counter->seen, build_id, address);
    map_put(&counter->seen, build_id, address, 1);
}

void late_names_begin(struct late_names *late, struct store *store)
{
    const struct trace *trace = store_trace(store);
    struct counter_of_addresses counter = {trace, .builds = &late->builds};
    *late = (struct late_names){.store = store};
    VEC_EACH (frame, &trace->stacks.frames)
        count_address(&counter, frame->module, frame->build_id, frame->address);
    VEC_EACH (global, &trace->unnamed_globals)
        count_address(&counter, global->module, global->build_id, global->address_in_file);
    VEC_SORT(&late->builds, most_unnamed_first);
    map_free(&counter.by_id);
    map_free(&counter.seen);
}

/* NULL unless a file was found for it. */
static struct build *found_build(const struct late_names *late, name_id build_id)
{
    const char *id = names_text(&store_trace(late->store)->names, build_id);
    VEC_EACH (build, &late->builds)
        if (build->module && strcmp(build->id, id) == 0)
            return build;
    return NULL;
}

static void swap_stacks(struct late_names *late)
{
    struct trace *trace = store_trace(late->store);
    const struct stacks stacks = trace->stacks;
    trace->stacks = late->stacks;
    late->stacks = stacks;
}

/* The frames that the address stands for, with no caller; or 0 if it still has no name. */
static stack_id look_up(struct late_names *late, const struct frame *frame, struct map *known)
{
    struct trace *trace = store_trace(late->store);
    struct build *build = frame->address ? found_build(late, frame->build_id) : NULL;
    if (!build)
        return 0;
    stack_id frames = map_get(known, frame->build_id, frame->address);
    const bool is_new = !frames;
    if (is_new) {
        /* As for a caller, no frame is added for a pause: the stack has that already. */
        frames = module_frames(build->module, frame->address, true, trace);
        map_put(known, frame->build_id, frame->address, frames);
    }
    const bool has_name = !stacks_frame(&trace->stacks, frames)->address;
    build->named += is_new && has_name;
    return has_name ? frames : 0;
}

static void name_frames(struct late_names *late)
{
    struct trace *trace = store_trace(late->store);
    struct map known = {0};
    swap_stacks(late);
    const size_t count = late->stacks.frames.count;
    late->new_ids = mem_alloc(count + 1, sizeof *late->new_ids);
    for (stack_id id = 1; id <= count && progress_step("Naming", id, count); id++) {
        struct frame frame = *stacks_frame(&late->stacks, id);
        const stack_id named = look_up(late, &frame, &known);
        frame.caller = late->new_ids[frame.caller];
        late->new_ids[id] = named ? stacks_graft(&trace->stacks, frame.caller, named)
                                  : stacks_add(&trace->stacks, &frame);
    }
    swap_stacks(late);
    map_free(&known);
}

static bool find_variable(const struct late_names *late, const struct unnamed_global *global,
                          struct variable *variable)
{
    const struct build *build = found_build(late, global->build_id);
    return build && module_variable(build->module, global->address_in_file, variable);
}

size_t late_names_look_up(struct late_names *late)
{
    struct map seen = {0};
    size_t named = 0;
    name_frames(late);
    VEC_EACH (global, &store_trace(late->store)->unnamed_globals) {
        if (map_get(&seen, global->build_id, global->address_in_file))
            continue;
        map_put(&seen, global->build_id, global->address_in_file, 1);
        if (find_variable(late, global, &(struct variable){0}))
            found_build(late, global->build_id)->named++;
    }
    map_free(&seen);
    VEC_EACH (build, &late->builds)
        named += build->named;
    return named;
}

static void copy_track(const struct late_names *late, struct track track, struct slice_sink sink)
{
    struct cursor cursor = CURSOR(late->store, track);
    for (const struct slice *old = cursor_seek(&cursor, -1); old; old = cursor_next(&cursor)) {
        struct slice slice = *old;
        slice.stack = late->new_ids[slice.stack];
        slice.waker_stack = late->new_ids[slice.waker_stack];
        sink.take(sink.receiver, track, &slice);
    }
    cursor_close(&cursor);
}

static void copy_tracks(const struct late_names *late, struct store *store)
{
    const struct trace *trace = store_trace(late->store);
    const uint32_t owners[] = {[TRACK_THREAD] = trace_thread_limit(trace),
                               [TRACK_CPU] = trace_cpu_limit(trace),
                               [TRACK_SAMPLES] = trace_thread_limit(trace),
                               [TRACK_SPANS] = (uint32_t)trace->lanes.count};
    struct track_writer *writer = writer_open(store, false);
    for (enum track_kind kind = 0; kind < COUNT_OF(owners); kind++)
        for (uint32_t owner = 0; owner < owners[kind] && progress_step("Writing", 0, 0); owner++)
            copy_track(late, (struct track){kind, owner}, writer_sink(writer));
    writer_close(writer);
}

struct job_copier {
    const stack_id *new_ids;
    struct kept_job kept;
    struct job_sink next;
};

static void copy_job(void *receiver, const struct job *job)
{
    struct job_copier *copier = receiver;
    job_keep(&copier->kept, job);
    copier->kept.job.name = copier->new_ids[job->name];
    VEC_EACH (segment, &copier->kept.segments)
        segment->stack = copier->new_ids[segment->stack];
    copier->next.take(copier->next.receiver, &copier->kept.job);
}

static void copy_jobs(const struct late_names *late, struct store *store)
{
    struct job_writer *writer = job_writer_open(store);
    struct job_copier copier = {late->new_ids, .next = job_writer_sink(writer)};
    store_each_job(late->store, JOB_REQUEST, 0, NANOS_MAX, (struct job_sink){copy_job, &copier});
    store_each_job(late->store, JOB_SPAN, 0, NANOS_MAX, (struct job_sink){copy_job, &copier});
    job_writer_close(writer);
    VEC_FREE(&copier.kept.segments);
}

static void name_object(const struct late_names *late, struct object *object,
                        const struct unnamed_global *global)
{
    struct trace *trace = store_trace(late->store);
    struct variable variable = {0};
    if (global && find_variable(late, global, &variable) && object->kind == OBJECT_FUTEX)
        object->kind = variable.kind;
    object->name = naming_of_futex(trace, object, names_intern(&trace->names, variable.name.text),
                                   variable.by_offset);
}

/* An object is named anew only if its name came from its stacks or its address. */
static void give_objects_new_stacks(struct late_names *late)
{
    struct trace *trace = store_trace(late->store);
    struct map globals = {0};
    for (uint32_t i = 0; i < trace->unnamed_globals.count; i++)
        map_put(&globals, (uint32_t)trace->unnamed_globals.items[i].pid,
                trace->unnamed_globals.items[i].address, i + 1);
    for (object_id id = 1; id < trace_object_limit(trace); id++) {
        struct object object = *trace_object(trace, id);
        const bool is_named_by_place =
            object_is_futex(&object) && object.name == naming_of_futex(trace, &object, 0, false);
        const uint32_t global =
            map_get(&globals, (uint32_t)trace_process(trace, object.process)->pid, object.address);
        object.stack = late->new_ids[object.stack];
        object.created = late->new_ids[object.created];
        swap_stacks(late);
        if (is_named_by_place)
            name_object(late, &object, global ? &trace->unnamed_globals.items[global - 1] : NULL);
        swap_stacks(late);
        trace->objects.items[id] = object;
    }
    map_free(&globals);
}

static void move_trace(struct late_names *late, struct store *store)
{
    struct trace *trace = store_trace(late->store);
    give_objects_new_stacks(late);
    swap_stacks(late);
    VEC_EACH (thread, &trace->threads)
        thread->creation_stack = late->new_ids[thread->creation_stack];
    VEC_EACH (count, &trace->request_counts)
        count->name = late->new_ids[count->name];
    size_t kept = 0;
    VEC_EACH (global, &trace->unnamed_globals)
        if (!find_variable(late, global, &(struct variable){0}))
            trace->unnamed_globals.items[kept++] = *global;
    trace->unnamed_globals.count = kept;
    lazy_free(trace->lazy_objects);
    trace->lazy_objects = NULL;
    const struct trace empty = *store_trace(store);
    *store_trace(store) = *trace;
    *trace = empty;
}

bool late_names_write(struct late_names *late, const char *path, struct error *error)
{
    struct store *store = store_create(path, error);
    if (!store)
        return false;
    copy_tracks(late, store);
    copy_jobs(late, store);
    move_trace(late, store);
    const bool done = store_check(late->store, error) &&
                      ingest_finish_store(store, &(struct program_choice){0}, error);
    store_close(store);
    return done;
}

void late_names_free(struct late_names *late)
{
    builds_free(&late->builds);
    stacks_free(&late->stacks);
    free(late->new_ids);
}
