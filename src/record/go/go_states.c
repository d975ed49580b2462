/* Each reading of a goroutine's record is compared with the last. A change is dated midway between
 * the two, and the new state is in one of these conditions:
 * - told: its note has been sent;
 * - pending: the story's `outdated_at` says when the last note stopped being true. If the state is
 *   told soon, it begins at that time. If not, a TASK_UNSEEN does;
 * - untold, with no `outdated_at`: the last note is a TASK_UNSEEN, or there has been none. */
#include "base/invariant.h"
#include "importers/kernel.h"
#include "record/go/go_process.h"
#include "record/proc/proc.h"

#define MAIN_ID 1
#define LONG_STATE (50 * MILLISECOND)
/* So many goroutines at one place are followed closely, however long they stay there. */
#define RARE_MAX 32
/* Where two readings are far apart, a state is claimed for no longer than this before the second.
 */
#define SLACK_MAX (UINT8_MAX * MILLISECOND)
/* The runtime frees the record of a thread that ends, and may use the memory for another. */
#define TIDS_KEPT_FOR SECOND
/* What a note costs in all the steps after ours. */
#define NOTE_COST (MICROSECOND / 2)

struct event *go_add_note(const struct go_process *process, const struct goroutine *goroutine,
                          enum task_step step, nanos at)
{
    struct event *event =
        events_add(process->recording->out, EVENT_TASK, process->recording->now, 0);
    event->pid = process->reader.pid;
    event->note = (struct task_note){.id = goroutine->id,
                                     .at = at,
                                     .step = step,
                                     .flags = goroutine->id == MAIN_ID ? TASK_IS_MAIN : 0,
                                     .slack_ms = goroutine->slack_ms};
    return event;
}

stack_id go_raw_stack(const struct go_process *process, const uint64_t *pcs, size_t count)
{
    const struct space space = {process->reader.pid, process->recording->now};
    return symbols_raw_stack(process->recording->symbols, space, pcs, count, true);
}

/* In a container, the runtime knows its threads by other numbers. */
static int32_t outer_tid(struct go_process *process, int32_t inner_tid)
{
    if (!process->is_in_container || !inner_tid)
        return inner_tid;
    if (!map_get(&process->tid_by_inner, 0, (uint64_t)inner_tid)) {
        struct ids tids = {0};
        proc_list_threads(process->reader.pid, &tids);
        VEC_EACH (tid, &tids) {
            if (map_get(&process->tid_by_inner, 1, (uint64_t)*tid))
                continue;
            map_put(&process->tid_by_inner, 1, (uint64_t)*tid, 1);
            map_put(&process->tid_by_inner, 0, (uint64_t)proc_status_number(*tid, "NSpid"),
                    (uint32_t)*tid);
        }
        VEC_FREE(&tids);
    }
    return (int32_t)map_get(&process->tid_by_inner, 0, (uint64_t)inner_tid);
}

static int32_t tid_of(struct go_process *process, const struct go_header *header)
{
    if (!header->thread || (header->state != GO_RUNNING && header->state != GO_IN_CALL))
        return 0;
    if (process->recording->now - process->tids_read_at > TIDS_KEPT_FOR) {
        process->tids_read_at = process->recording->now;
        map_free(&process->tid_by_record);
    }
    int32_t tid = (int32_t)map_get(&process->tid_by_record, 0, header->thread);
    uint64_t fields[GO_OFFSET_COUNT];
    if (!tid && go_read_fields(&process->reader, header->thread, GO_M_TID, GO_M_TID, fields))
        tid = outer_tid(process, fields[GO_M_TID] <= INT32_MAX ? (int32_t)fields[GO_M_TID] : 0);
    if (tid)
        map_put(&process->tid_by_record, 0, header->thread, (uint32_t)tid);
    return tid;
}

/* The dead have no place. */
static uint64_t place_of(const struct go_header *header)
{
    const uint64_t depth = header->state == GO_WAITING ? header->stack_high - header->sp : 0;
    return header->state == GO_DEAD ? 0 : (map_scramble(header->start) + depth * 2) | 1;
}

static void move(struct go_process *process, struct goroutine *goroutine, uint64_t place)
{
    if (place == goroutine->place)
        return;
    const uint32_t left = goroutine->place ? map_get(&process->crowds, 0, goroutine->place) : 0;
    if (left > 1)
        map_put(&process->crowds, 0, goroutine->place, left - 1);
    else if (left)
        map_remove(&process->crowds, 0, goroutine->place);
    const uint32_t there = place ? map_get(&process->crowds, 0, place) : RARE_MAX;
    if (place)
        map_put(&process->crowds, 0, place, there + 1);
    goroutine->place = place;
    goroutine->is_rare = there < RARE_MAX;
}

static void tell_unseen(struct go_process *process, struct goroutine *goroutine)
{
    struct go_story *story = goroutine->story;
    if (!story || !story->outdated_at)
        return;
    /* The wait was seen to end. With no sign of that, the lock would not seem to change hands. */
    if (story->state.note.step == TASK_WAIT)
        go_add_note(process, goroutine, TASK_READY, story->outdated_at - MICROSECOND);
    story->state = *go_add_note(process, goroutine, TASK_UNSEEN, story->outdated_at);
    story->outdated_at = 0;
}

struct go_story *go_introduce(struct go_process *process, struct goroutine *goroutine,
                              const struct go_header *header)
{
    if (goroutine->story)
        return goroutine->story;
    const nanos at = goroutine->born_at ? goroutine->born_at : goroutine->since;
    const bool is_own = header->id == goroutine->id;
    const stack_id creator =
        is_own && header->id != MAIN_ID ? go_raw_stack(process, &header->created_at, 1) : 0;
    struct event *start = go_add_note(process, goroutine, TASK_START, at);
    start->note.other = is_own ? header->parent : 0;
    start->stack = creator;
    goroutine->story = mem_alloc(1, sizeof *goroutine->story);
    *goroutine->story = (struct go_story){.state = *start, .outdated_at = at};
    if (at != goroutine->since)
        tell_unseen(process, goroutine);
    return goroutine->story;
}

static void tell_end(struct go_process *process, struct goroutine *goroutine, nanos at)
{
    if (!goroutine->story)
        return;
    tell_unseen(process, goroutine);
    go_requests_end(process, goroutine, at);
    go_add_note(process, goroutine, TASK_END, at);
    free(goroutine->story);
    goroutine->story = NULL;
}

static struct event *add_state(struct go_process *process, struct goroutine *goroutine,
                               enum task_step step)
{
    goroutine->is_told = true;
    goroutine->story->outdated_at = 0;
    go_spend(process->recording, GO_WORK_BRIEF, goroutine->has_lasted ? 0 : NOTE_COST);
    return go_add_note(process, goroutine, step, goroutine->since);
}

static void tell_runnable(struct go_process *process, struct goroutine *goroutine)
{
    const enum task_step step =
        goroutine->state == GO_RUNNING || goroutine->state == GO_IN_CALL ? TASK_RUN : TASK_READY;
    struct event *event = add_state(process, goroutine, step);
    event->tid = goroutine->tid;
    goroutine->story->state = *event;
}

/* Clients are not named, since there is no end to their addresses. */
static name_id name_peer(const struct go_process *process, const struct go_socket *socket)
{
    struct names *names = &process->recording->trace->names;
    const bool is_served = map_get(&process->listening_ports, 0, socket->known_by.local_port);
    if (is_served || IN6_IS_ADDR_UNSPECIFIED(&socket->remote_host))
        return 0;
    const char *host = names_text(names, kernel_host_name(names, &socket->remote_host));
    return names_intern(names, address_label(host, socket->known_by.remote_port).text);
}

static void tell_wait(struct go_process *process, struct goroutine *goroutine,
                      const struct go_wait *wait, stack_id stack)
{
    struct event *event = add_state(process, goroutine, TASK_WAIT);
    event->stack = stack;
    event->note.wait = wait->kind;
    event->note.label = wait->label;
    event->note.flags |= wait->is_timed || wait->kind == TASK_WAIT_TIMER ? TASK_TIMED : 0;
    event->note.address = wait->address;
    if (wait->kind == TASK_WAIT_NETWORK) {
        event->note.socket = wait->socket.known_by;
        event->note.label = name_peer(process, &wait->socket);
    }
    goroutine->story->state = *event;
    goroutine->story->wait = *wait;
}

void go_learn_from_stack(struct go_process *process, struct goroutine *goroutine,
                         const struct go_stack *stack, stack_id raw)
{
    struct go_story *story = goroutine->story;
    story->roles = stack->roles;
    story->is_in_slow_request &= (stack->roles & GO_ROLE_HANDLER) != 0;
    story->is_past_lock = stack->roles & GO_ROLE_USES_POOL;
    for (size_t i = 0; i < stack->count; i++)
        story->is_past_lock |= stack->frames[i].site.lock_count > 0;
    go_requests_see_stack(process, goroutine, stack, raw);
}

/* For a goroutine that does not run. Nothing is told unless it has stood still throughout. */
static void tell_with_stack(struct go_process *process, struct goroutine *goroutine,
                            const struct go_header *header)
{
    struct go_recording *recording = process->recording;
    const struct go_stack *stack = &recording->stack;
    const bool is_sound = go_stack_read(&process->reader, header, &recording->stack);
    const bool waits =
        is_sound && stack->roles & (header->state == GO_WAITING ? GO_ROLE_PARK : GO_ROLE_IDLE);
    const struct go_wait wait =
        waits ? go_wait_read(&process->reader, header, stack, &recording->trace->names)
              : (struct go_wait){0};
    if (!go_is_unchanged(&process->reader, header))
        return;
    goroutine->has_stack = true;
    process->stacks_read++;
    process->stacks_broken += !is_sound;
    if (!is_sound)
        return;
    go_introduce(process, goroutine, header);
    const stack_id raw = go_raw_stack(process, stack->pcs, stack->count);
    if (waits)
        tell_wait(process, goroutine, &wait, raw);
    else if (!goroutine->is_told)
        tell_runnable(process, goroutine);
    go_learn_from_stack(process, goroutine, stack, raw);
}

/* A goroutine that is in a request for long gets a stack even if none of its states lasts. */
static enum go_work work_for(const struct go_process *process, const struct goroutine *goroutine)
{
    const bool is_unknown = !goroutine->story || !goroutine->story->roles;
    const bool has_lived = goroutine->born_at && process->recording->now - goroutine->born_at >=
                                                     process->recording->lasting;
    const bool is_in_slow_request = goroutine->story && goroutine->story->is_in_slow_request;
    return goroutine->has_lasted || is_in_slow_request || (is_unknown && has_lived)
               ? GO_WORK_LASTING
               : GO_WORK_BRIEF;
}

/* One that is only runnable may yet be new to us, or have been preempted inside a lock. */
static bool wants_stack(const struct go_process *process, const struct goroutine *goroutine,
                        enum go_work work)
{
    if (goroutine->state == GO_WAITING || work != GO_WORK_LASTING)
        return goroutine->state == GO_WAITING;
    const bool is_unknown = !goroutine->story || !goroutine->story->roles;
    const bool may_hold = process->contentions.count && goroutine->has_lasted;
    return goroutine->state == GO_IN_CALL ||
           (goroutine->state == GO_READY && (is_unknown || may_hold));
}

static void tell(struct go_process *process, struct goroutine *goroutine,
                 const struct go_header *header)
{
    struct go_recording *recording = process->recording;
    const enum go_work work = work_for(process, goroutine);
    const bool may_spend =
        go_may_spend(recording, work) && (work == GO_WORK_LASTING || recording->wants_brief);
    if (may_spend && wants_stack(process, goroutine, work) && !goroutine->has_stack) {
        const nanos began = nanos_now();
        tell_with_stack(process, goroutine, header);
        go_spend_since(recording, work, began);
    }
    if (!goroutine->is_told && goroutine->state != GO_WAITING &&
        (may_spend || goroutine->has_lasted)) {
        go_introduce(process, goroutine, header);
        tell_runnable(process, goroutine);
    }
}

static void begin_state(struct go_process *process, struct goroutine *goroutine,
                        const struct go_header *header, nanos at)
{
    struct go_story *story = goroutine->story;
    if (story) {
        tell_unseen(process, goroutine);
        go_requests_see_change(goroutine, at);
        story->outdated_at = goroutine->is_told ? at : 0;
        story->holder.time = 0;
        story->is_in_slow_request &= goroutine->is_told;
        story->wait = (struct go_wait){0};
    }
    goroutine->since = at;
    goroutine->is_told = goroutine->has_lasted = goroutine->has_stack = false;
    move(process, goroutine, place_of(header));
}

/* The notes keep the times at which things happened, so the tracker knows them for repeats. */
static void tell_again(struct go_process *process, struct goroutine *goroutine, nanos time)
{
    struct events *out = process->recording->out;
    const struct go_story *story = goroutine->story;
    const size_t first = out->count;
    if (story->connection.time)
        VEC_PUSH(out, story->connection);
    if (story->stream.is_told)
        go_requests_tell_stream(process, goroutine);
    VEC_PUSH(out, story->state);
    if (story->holder.time)
        VEC_PUSH(out, story->holder);
    for (size_t i = first; i < out->count; i++)
        out->items[i].time = time;
}

/* A recording that drops its past may have the end of a long state, and no longer its beginning. */
static void close_state(struct go_process *process, struct goroutine *goroutine, nanos at)
{
    const struct go_story *story = goroutine->story;
    const bool awaits_client = story->wait.kind == TASK_WAIT_NETWORK && !story->state.note.label;
    if (process->recording->drops_past && at - goroutine->since >= LONG_STATE && !awaits_client)
        tell_again(process, goroutine, process->recording->now);
    if (goroutine->is_active)
        go_note_end_of_wait(process, goroutine, at);
}

static bool is_on_thread(enum go_state state)
{
    return state == GO_RUNNING || state == GO_IN_CALL;
}

/* One that runs, or may, is taken to have done so since the last poll. A wait is the same only if
 * the goroutine has not run meanwhile. */
static bool has_changed(const struct goroutine *goroutine, const struct go_header *header,
                        int32_t tid)
{
    if (is_on_thread(header->state))
        return !is_on_thread(goroutine->state) || tid != goroutine->tid;
    if (header->state == GO_WAITING &&
        (header->turn != goroutine->turn || place_of(header) != goroutine->place))
        return true;
    return header->state != goroutine->state;
}

bool go_see(struct go_process *process, struct goroutine *goroutine, const struct go_header *header)
{
    const nanos now = process->recording->now;
    if (header->state == GO_UNREADABLE)
        return false;
    const int32_t tid = tid_of(process, header);
    const bool is_another = header->id != goroutine->id;
    const bool changes = is_another || has_changed(goroutine, header, tid);
    if (changes) {
        const nanos slack = goroutine->seen_at ? MIN((now - goroutine->seen_at) / 2, SLACK_MAX) : 0;
        goroutine->slack_ms = (uint8_t)((slack + MILLISECOND - 1) / MILLISECOND);
        if (goroutine->story && goroutine->is_told)
            close_state(process, goroutine, now - slack);
        if (is_another || header->state == GO_DEAD)
            tell_end(process, goroutine, now - slack);
        if (is_another) {
            goroutine->born_at = goroutine->seen_at ? now - slack : 0;
            /* net/http starts one such for every request. */
            goroutine->is_ignored =
                go_site_at(&process->reader, header->created_at, true).roles & GO_ROLE_IDLE;
        }
        begin_state(process, goroutine, header, now - slack);
    }
    goroutine->has_lasted = !changes;
    goroutine->has_stack &= header->turn == goroutine->turn;
    process->turns += goroutine->seen_at ? (uint8_t)(header->turn - goroutine->turn) : 0;
    goroutine->id = header->id;
    goroutine->state = header->state;
    goroutine->turn = header->turn;
    goroutine->tid = tid;
    goroutine->seen_at = now;
    /* Of a crowd that does nothing, its first members say enough. */
    if (goroutine->state != GO_DEAD && !goroutine->is_ignored &&
        (goroutine->is_active || goroutine->is_rare))
        tell(process, goroutine, header);
    if (!goroutine->story)
        return changes;
    INVARIANT(goroutine->state != GO_DEAD &&
              !(goroutine->is_told && goroutine->story->outdated_at));
    if (goroutine->has_lasted || !goroutine->is_active)
        tell_unseen(process, goroutine);
    go_requests_see_alive(process, goroutine);
    return changes;
}

void go_restate(struct go_process *process, nanos since)
{
    VEC_EACH (goroutine, &process->goroutines)
        if (goroutine->story)
            tell_again(process, goroutine, since);
}
