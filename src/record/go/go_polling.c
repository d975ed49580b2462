/* A process may have a million goroutines, of which few do anything. The *active* ones are read at
 * every poll: those that have changed lately, and those that stand where few others do, as a holder
 * or a background loop does. The rest are swept in turn, and become active when they change.
 *
 * A goroutine is in the list of the active exactly if it has `is_active`. */
#include "base/invariant.h"
#include "record/go/go_process.h"

#define GOROUTINES_MAX (1 << 21)
/* While there are no more active ones than this, none is dropped. */
#define ACTIVE_FEW 256
#define ACTIVE_MAX 4096
#define QUIET_FOR (5 * SECOND)
#define SWEEP_BATCH 512
/* Even with time saved up, one poll must not keep the recorder from its buffers. */
#define SWEEP_BATCHES_MAX 16
#define NEW_EACH_POLL_MAX 16384

struct goroutine *go_goroutine_at(const struct go_process *process, uint64_t address)
{
    const uint32_t number = map_get(&process->goroutine_by_address, 0, address);
    return number ? &process->goroutines.items[number - 1] : NULL;
}

void go_activate(struct go_process *process, struct goroutine *goroutine)
{
    const bool has_room =
        process->active.count < (goroutine->is_rare ? 2 * ACTIVE_MAX : ACTIVE_MAX);
    if (goroutine->is_active || !has_room)
        return;
    goroutine->is_active = true;
    VEC_PUSH(&process->active,
             (struct goroutine_ref){goroutine->address,
                                    (uint32_t)(goroutine - process->goroutines.items)});
}

/* The runtime's list only grows, and a record never moves. The list itself does, and its length is
 * written before its last entry is. What cannot be had now is taken at the next poll. */
static bool list_new(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    struct {
        uint64_t items, count;
    } list;
    if (!go_read(&process->reader, process->list, &list, sizeof list))
        return false;
    const size_t known = process->goroutines.count;
    const size_t wanted = MIN(list.count, GOROUTINES_MAX);
    const size_t count = wanted > known ? MIN(wanted - known, NEW_EACH_POLL_MAX) : 0;
    uint64_t addresses[NEW_EACH_POLL_MAX];
    const uint64_t first = list.items + known * sizeof *addresses;
    if (count && (!go_read(&process->reader, first, addresses, count * sizeof *addresses) ||
                  go_read_word(&process->reader, process->list) != list.items))
        return true;
    for (size_t i = 0; i < count && addresses[i] && !go_goroutine_at(process, addresses[i]); i++) {
        VEC_PUSH(&process->goroutines,
                 (struct goroutine){addresses[i], .seen_at = process->listed_at});
        map_put(&process->goroutine_by_address, 0, addresses[i],
                (uint32_t)process->goroutines.count);
        if (process->listed_at || wanted <= ACTIVE_MAX)
            go_activate(process, VEC_LAST(&process->goroutines));
    }
    if (process->goroutines.count >= wanted)
        process->listed_at = recording->now;
    return true;
}

static void read_headers(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    const nanos before = nanos_now();
    go_read_headers(&process->reader, recording->headers.items, recording->headers.count);
    recording->now = (before + nanos_now()) / 2;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct goroutine_ref *)left)->address,
                   ((const struct goroutine_ref *)right)->address);
}

/* The more are active, the sooner one that has fallen quiet gives way. */
static void drop_quiet(struct go_process *process)
{
    const nanos count = (nanos)process->active.count;
    if (count <= ACTIVE_FEW)
        return;
    const nanos patience = QUIET_FOR * ACTIVE_FEW / count * ACTIVE_FEW / count;
    size_t kept = 0;
    size_t sorted = 0;
    VEC_EACH (ref, &process->active) {
        struct goroutine *goroutine = &process->goroutines.items[ref->index];
        INVARIANT(goroutine->is_active);
        const bool is_quiet =
            goroutine->has_lasted && process->recording->now - goroutine->since > patience;
        goroutine->is_active = goroutine->is_rare || !is_quiet;
        sorted +=
            goroutine->is_active && (size_t)(ref - process->active.items) < process->sorted_count;
        if (goroutine->is_active)
            process->active.items[kept++] = *ref;
    }
    process->active.count = kept;
    process->sorted_count = sorted;
}

static void poll_active(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    const size_t count = process->active.count;
    /* Records that are out of order only cost more to read. */
    if (count - process->sorted_count > count / 16) {
        VEC_SORT(&process->active, by_address);
        process->sorted_count = count;
    }
    VEC_RESERVE(&recording->headers, count);
    recording->headers.count = count;
    for (size_t i = 0; i < count; i++)
        recording->headers.items[i].address = process->active.items[i].address;
    read_headers(process);
    go_holders_take_hits(process);
    for (size_t i = 0; i < count; i++) {
        struct goroutine *goroutine = &process->goroutines.items[process->active.items[i].index];
        if (go_see(process, goroutine, &recording->headers.items[i]))
            process->changed_at = recording->now;
        if (goroutine->tid && goroutine->story)
            VEC_PUSH(&process->carried,
                     (struct carried){recording->now, goroutine->id, process->active.items[i].index,
                                      goroutine->tid});
    }
    go_holders_update(process);
    drop_quiet(process);
    process->polled_at = recording->now;
}

/* Returns how many goroutines it has passed. */
static size_t sweep_batch(struct go_process *process, size_t most)
{
    struct go_recording *recording = process->recording;
    struct goroutine *batch[SWEEP_BATCH];
    size_t passed = 0;
    size_t count = 0;
    recording->headers.count = 0;
    for (; passed < most && count < SWEEP_BATCH; passed++) {
        process->next_swept %= process->goroutines.count;
        struct goroutine *goroutine = &process->goroutines.items[process->next_swept++];
        if (goroutine->is_active)
            continue;
        batch[count++] = goroutine;
        VEC_PUSH(&recording->headers, (struct go_header){.address = goroutine->address});
    }
    read_headers(process);
    for (size_t i = 0; i < count; i++) {
        const bool was_seen = batch[i]->seen_at != 0;
        const bool has_changed =
            go_see(process, batch[i], &recording->headers.items[i]) && was_seen;
        if (has_changed || batch[i]->is_rare)
            go_activate(process, batch[i]);
    }
    return passed;
}

static void sweep(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    size_t left = process->active.count < process->goroutines.count ? process->goroutines.count : 0;
    for (size_t i = 0; left && i < SWEEP_BATCHES_MAX && go_may_spend(recording, GO_WORK_SWEEP);
         i++) {
        const nanos began = nanos_own_cpu_time() - recording->charged;
        left -= sweep_batch(process, left);
        const nanos cost = MAX(nanos_own_cpu_time() - recording->charged - began, 0);
        recording->charged += cost;
        go_spend(recording, GO_WORK_SWEEP, cost);
    }
}

bool go_poll(struct go_process *process)
{
    process->recording->now = nanos_now();
    if (!list_new(process))
        return false;
    poll_active(process);
    sweep(process);
    return true;
}

void go_process_free(struct go_process *process)
{
    go_holders_free(process);
    VEC_EACH (goroutine, &process->goroutines)
        free(goroutine->story);
    VEC_FREE(&process->goroutines);
    VEC_FREE(&process->active);
    VEC_FREE(&process->carried);
    VEC_FREE(&process->ended_waits);
    map_free(&process->goroutine_by_address);
    map_free(&process->crowds);
    map_free(&process->tid_by_record);
    map_free(&process->tid_by_inner);
    map_free(&process->listening_ports);
}
