/* Follows the virtual threads that may matter, and notes each change in what they do.
 *
 * A thread is followed once it has left a request unanswered for a moment, once it holds up one
 * that is followed, or once a listing of all finds it new, running or locked out. It is followed
 * until it ends, or until it has been still for long and the table is nearly full.
 *
 * A change is dated between the look that saw it and the one before. A wait is noted with its
 * stack, so it may stay untold for a while if stacks have used up their budget.
 *
 * Invariants: a task is in use if it has an id, and is then in the chain of that id. Only the
 * agent's own thread comes here. */
#include "record/jvm/agent/virtual.h"

#define TASKS_MAX 8192
/* Up to this many are all followed, and all looked at each time. */
#define FEW 256
#define LOOK_EVERY (5 * MILLISECOND)
/* While none that matters waits, a look shares its waking with one at the other threads. */
#define QUIET_LOOK_EVERY (10 * MILLISECOND)
#define LIST_EVERY (10 * MILLISECOND)
/* Looks and listings each get one part in this many of one CPU. */
#define LOOK_SHARE 100
#define LIST_SHARE 400
/* Among many, one that is still is looked at after this fraction of the time that it has been. */
#define STILL_FRACTION 16
#define STILL_GAP_MAX (250 * MILLISECOND)
#define DROP_AFTER (1000 * MILLISECOND)
#define UNANSWERED_AFTER (2 * MILLISECOND)
#define UNTOLD_MAX (250 * MILLISECOND)
/* A holder may have moved to a wait that looks the same, so its stack is read again this often. */
#define HOLDER_STACK_EVERY (50 * MILLISECOND)
#define HOOK_EVERY (250 * MILLISECOND)
/* A stack that took longer than this was interrupted or loaded classes, which is not its cost. */
#define STACK_COST_MAX (MILLISECOND / 2)
#define HELD_SLOTS 64

struct task {
    uint64_t id;
    jthread thread;
    uint32_t next;            /* in its chain, or among the free; counted from 1 */
    struct jvm_socket socket; /* of `call`, which may be closed by when the wait is told */
    struct sight sight;
    bool has_sight, is_told, waits_in_call;
    bool is_awaited;      /* it has a request, or was started while one waited for something */
    int64_t began, slack; /* of that sight */
    int64_t looked_at;
    int64_t holding_at;       /* when it was last found to hold another up */
    struct blocked_call call; /* the last that was seen */
    uint64_t stack;           /* a hash of the one that was told; or 0 */
    int64_t stack_at;
    uint64_t holder; /* the last that was told of this wait, as in `struct holder` */
};

struct holder {
    uint64_t id;
    int32_t tid; /* 0 if it is a virtual thread */
};

static struct task tasks[TASKS_MAX];
static uint32_t chains[TASKS_MAX];
static struct {
    uint32_t used, count, first_free;
    int64_t now; /* of this round */
    int64_t look_due, list_due, hook_due;
    int64_t look_gap;
    int64_t side_cost; /* in this round, of what has a budget of its own */
    struct budget holders_stacks, requests_stacks, other_stacks;
    /* The listing under way, and the one before. */
    struct listing {
        int64_t time;
        uint64_t highest_id;
        uint32_t count;
    } listing, last_listing;
    /* A wait has lasted and has no holder. That may be a thread which is not yet followed. */
    bool seeks_holder;
    bool has_listed, has_waiter; /* in this round */
    struct budget early_listings;
    uint64_t wanted_id; /* a holder of which only the id is known */
    /* All that wait for one object have the same holder, so it is sought once in a round. */
    struct held {
        uint32_t object;
        int64_t time;
        struct holder holder;
        bool is_told;
    } held[HELD_SLOTS];
} watch;

static struct task *find(uint64_t id)
{
    uint32_t number = chains[id % TASKS_MAX];
    while (number && tasks[number - 1].id != id)
        number = tasks[number - 1].next;
    return number ? &tasks[number - 1] : NULL;
}

static void begin_note(struct draft *draft, enum jvm_note_type type, const struct task *task,
                       int64_t at)
{
    notes_begin(draft, type, 0);
    draft->note.task = task->id;
    draft->note.since = at;
}

/* Its first sight will be dated `since`. NULL if it has ended, or if there is no room. */
static struct task *follow(JNIEnv *jni, jthread thread, int64_t since)
{
    const uint64_t id = threads_id(jni, thread);
    struct task *task = find(id);
    if (task || watch.count == TASKS_MAX || virtual_sight(jni, thread).step == JVM_NOTE_TASK_END)
        return task;
    jthread kept = JNI(NewGlobalRef, thread);
    if (!kept)
        return NULL;
    const uint32_t number = watch.first_free ? watch.first_free : ++watch.used;
    task = &tasks[number - 1];
    watch.first_free = watch.first_free ? task->next : 0;
    watch.count++;
    *task = (struct task){id, kept, chains[id % TASKS_MAX], .began = since, .looked_at = since};
    chains[id % TASKS_MAX] = number;
    struct draft draft;
    begin_note(&draft, JVM_NOTE_TASK_NAME, task, since);
    threads_add_name(jni, &draft, thread);
    notes_send(&draft);
    return task;
}

static void drop(JNIEnv *jni, struct task *task)
{
    const uint32_t number = (uint32_t)(task - tasks) + 1;
    uint32_t *link = &chains[task->id % TASKS_MAX];
    while (*link != number)
        link = &tasks[*link - 1].next;
    *link = task->next;
    JNI(DeleteGlobalRef, task->thread);
    *task = (struct task){.next = watch.first_free};
    watch.first_free = number;
    watch.count--;
}

static void take_reader(JNIEnv *jni, jthread reader, int32_t descriptor, int64_t read_at)
{
    struct task *task = follow(jni, reader, read_at);
    struct draft draft;
    if (!task)
        return;
    task->is_awaited = true;
    begin_note(&draft, JVM_NOTE_TASK_CONNECTION, task, read_at);
    draft.note.socket = sockets_describe(descriptor);
    notes_send(&draft);
}

static bool is_active_or_locked_out(JNIEnv *jni, jthread thread)
{
    const struct sight sight = virtual_sight(jni, thread);
    return sight.step != JVM_NOTE_TASK_WAIT || sight.wait == JVM_WAIT_MONITOR ||
           (sight.object && threads_owner(jni, threads_blocker(jni, thread)));
}

/* Half of the table is left for requests and holders. */
static void take_listed(JNIEnv *jni, jthread thread)
{
    const uint64_t id = threads_id(jni, thread);
    const struct listing *last = &watch.last_listing;
    watch.listing.count++;
    watch.listing.highest_id = id > watch.listing.highest_id ? id : watch.listing.highest_id;
    if (find(id) || (watch.count >= TASKS_MAX / 2 && id != watch.wanted_id))
        return;
    const bool is_new = last->time && id > last->highest_id;
    const bool are_few = watch.listing.count <= FEW && last->count <= FEW;
    if (!is_new && !are_few && id != watch.wanted_id && !is_active_or_locked_out(jni, thread))
        return;
    struct task *task = follow(jni, thread, is_new ? (last->time + watch.now) / 2 : watch.now);
    if (task)
        task->is_awaited = is_new && watch.seeks_holder;
}

/* Returns its cost. */
static int64_t list_all(JNIEnv *jni)
{
    const int64_t cpu_before = notes_cpu_time(0);
    if (!java_push_frame(jni))
        return 0;
    watch.listing = (struct listing){watch.now, .highest_id = watch.last_listing.highest_id};
    virtual_list(jni, take_listed);
    JNI(PopLocalFrame, NULL);
    const int64_t cost = notes_cpu_time(0) - cpu_before;
    /* The first listing loads classes, so the number of threads says more of the next one's cost.
     */
    const int64_t lasting_cost = watch.last_listing.time ? cost : watch.listing.count * MICROSECOND;
    watch.last_listing = watch.listing;
    watch.side_cost += cost;
    watch.list_due = watch.now + LIST_EVERY + lasting_cost * LIST_SHARE;
    return lasting_cost;
}

/* Its sight, with the call that it is blocked in if it may be in one. */
static struct sight sight_of(JNIEnv *jni, const struct task *task, struct blocked_call *call)
{
    struct sight sight = virtual_sight(jni, task->thread);
    const bool may_be_in_call = sight.wait == JVM_WAIT_PARK && !sight.object;
    *call = may_be_in_call ? sockets_last_blocked(task->id) : (struct blocked_call){0};
    sight.mark ^= (uint32_t)call->time;
    return sight;
}

/* Adds its stack and its object, and returns a hash of the stack; or 0 if it has moved on. */
static uint64_t add_stack(JNIEnv *jni, struct draft *draft, struct task *task,
                          struct budget *budget)
{
    const int64_t cpu_before = notes_cpu_time(0);
    struct blocked_call call;
    stacks_add(jni, draft, task->thread);
    virtual_add_object(jni, draft, task->thread, &task->sight);
    const struct sight after = sight_of(jni, task, &call);
    const int64_t cost = notes_cpu_time(0) - cpu_before;
    budget_charge(budget, watch.now, cost < STACK_COST_MAX ? cost : STACK_COST_MAX);
    watch.side_cost += cost;
    task->stack_at = watch.now;
    if (!sight_equals(&after, &task->sight))
        draft->note.frame_count = draft->note.text_bytes = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < draft->note.frame_count; i++)
        hash = (hash ^ draft->frames[i]) * HASH_FACTOR;
    return hash;
}

/* The draft may have the stack and the object's class already. */
static void tell(struct task *task, struct draft *draft)
{
    const int64_t slack_ms = (task->slack + MILLISECOND - 1) / MILLISECOND;
    draft->note.tid = task->sight.carrier;
    draft->note.wait = task->sight.wait;
    draft->note.is_timed = task->sight.is_timed;
    draft->note.id = task->sight.object;
    draft->note.slack_ms = slack_ms < UINT8_MAX ? (uint8_t)slack_ms : UINT8_MAX;
    if (task->waits_in_call)
        draft->note.socket = task->socket;
    task->is_told = true;
    notes_send(draft);
}

static void tell_without_stack(struct task *task)
{
    struct draft draft;
    begin_note(&draft, task->sight.step, task, task->began);
    tell(task, &draft);
}

/* Most waits that have just begun will be short, and most threads in the background hold nobody up.
 * They must not use up the stacks of those that matter. NULL if none can be afforded. */
static struct budget *stack_budget(const struct task *task, bool is_fresh, bool is_holder)
{
    if (budget_allows(&watch.other_stacks, watch.now))
        return &watch.other_stacks;
    if (task->is_awaited && !is_fresh && budget_allows(&watch.requests_stacks, watch.now))
        return &watch.requests_stacks;
    return is_holder && budget_allows(&watch.holders_stacks, watch.now) ? &watch.holders_stacks
                                                                        : NULL;
}

static void tell_wait(JNIEnv *jni, struct task *task, bool is_fresh)
{
    const bool is_holder = watch.now - task->holding_at <= 2 * watch.look_gap;
    struct budget *budget = stack_budget(task, is_fresh, is_holder);
    const bool is_stale = is_holder && !task->sight.object && !task->waits_in_call &&
                          watch.now - task->stack_at >= HOLDER_STACK_EVERY;
    const bool wants_stack = !task->is_told || is_stale || (is_holder && !task->stack);
    struct draft draft;
    if (wants_stack && budget) {
        begin_note(&draft, JVM_NOTE_TASK_WAIT, task, task->is_told ? watch.now : task->began);
        const uint64_t stack = add_stack(jni, &draft, task, budget);
        if (!task->is_told || (stack && stack != task->stack)) {
            task->stack = stack;
            tell(task, &draft);
        }
    } else if (!task->is_told && watch.now - task->began > UNTOLD_MAX) {
        begin_note(&draft, JVM_NOTE_TASK_WAIT, task, task->began);
        virtual_add_object(jni, &draft, task->thread, &task->sight);
        tell(task, &draft);
    }
}

/* A holder that is found in this way stays the same throughout the wait. One that is not found when
 * the wait begins is sought again after each listing. */
static struct task *find_by_clue(JNIEnv *jni, const struct task *waiter)
{
    const struct clue clue = virtual_clue(jni, waiter->thread, &waiter->sight);
    if (!clue.latch && !clue.monitor)
        return NULL;
    if (waiter->holder || (waiter->is_told && !watch.has_listed))
        return find(waiter->holder);
    struct task *found = NULL;
    uint32_t count = 0;
    for (struct task *task = tasks; task < tasks + watch.used; task++) {
        if (!task->id || task->sight.object == waiter->sight.object || !java_push_frame(jni))
            continue;
        if (virtual_fits_clue(jni, task->thread, clue)) {
            found = task;
            count++;
        }
        JNI(PopLocalFrame, NULL);
    }
    return count == 1 ? found : NULL;
}

static struct holder seek_holder(JNIEnv *jni, const struct task *waiter)
{
    uint64_t id = 0;
    jthread thread = virtual_holder(jni, waiter->thread, &waiter->sight, &id);
    if (thread && !threads_is_virtual(jni, thread))
        return (struct holder){threads_id(jni, thread), threads_tid(jni, thread)};
    struct task *task = thread ? follow(jni, thread, watch.now) : find(id);
    if (!task && !id)
        task = find_by_clue(jni, waiter);
    if (task)
        task->holding_at = watch.now;
    else if (id)
        watch.wanted_id = id;
    return (struct holder){.id = task ? task->id : 0};
}

static void tell_holder(JNIEnv *jni, struct task *task, int64_t at)
{
    struct held *held = &watch.held[task->sight.object % HELD_SLOTS];
    if (held->object != task->sight.object || held->time != watch.now)
        *held = (struct held){task->sight.object, watch.now, .holder = seek_holder(jni, task)};
    const struct holder holder = held->holder;
    if (!holder.id || holder.id == task->id || holder.id == task->holder)
        return;
    task->holder = holder.id;
    if (held->is_told)
        return;
    struct draft draft;
    begin_note(&draft, JVM_NOTE_TASK_HOLDER, task, at > task->began ? at : watch.now);
    draft.note.id = task->sight.object;
    draft.note.other = holder.tid ? 0 : holder.id;
    draft.note.holder = holder.tid;
    held->is_told = notes_send(&draft);
}

static void change(struct task *task, struct sight sight, struct blocked_call call)
{
    if (task->has_sight && !task->is_told)
        tell_without_stack(task);
    const int64_t gap = watch.now - task->looked_at;
    task->slack = task->has_sight ? gap / 2 : gap;
    task->began = task->has_sight ? watch.now - task->slack : task->began;
    task->waits_in_call = call.descriptor && call.time != task->call.time;
    const bool is_dated = task->waits_in_call && (call.time >= task->looked_at || !task->has_sight);
    if (is_dated) {
        task->began = call.time;
        task->slack = 0;
    }
    if (task->waits_in_call)
        task->socket = sockets_describe(call.descriptor);
    task->call = call.descriptor ? call : task->call;
    task->sight = sight;
    task->has_sight = true;
    task->is_told = false;
    task->stack = task->holder = 0;
}

static void look_at(JNIEnv *jni, struct task *task)
{
    struct blocked_call call;
    const struct sight sight = sight_of(jni, task, &call);
    const bool has_changed = !task->has_sight || !sight_equals(&sight, &task->sight);
    const int64_t between = (task->looked_at + watch.now) / 2;
    if (has_changed)
        change(task, sight, call);
    task->looked_at = watch.now;
    watch.has_waiter |= sight.step == JVM_NOTE_TASK_WAIT && (task->is_awaited || sight.object);
    if (sight.step == JVM_NOTE_TASK_WAIT && sight.object)
        tell_holder(jni, task, between);
    const bool is_newer_than_listing = task->began + task->slack >= watch.last_listing.time;
    watch.seeks_holder |= sight.object && !task->holder && !has_changed && is_newer_than_listing;
    if (sight.step == JVM_NOTE_TASK_WAIT)
        tell_wait(jni, task, has_changed);
    else if (!task->is_told)
        tell_without_stack(task);
    const bool is_idle = watch.now - task->began > DROP_AFTER && !task->holder &&
                         watch.now - task->holding_at > DROP_AFTER;
    if (sight.step != JVM_NOTE_TASK_END && is_idle && watch.count > TASKS_MAX * 3 / 4) {
        struct draft draft;
        begin_note(&draft, JVM_NOTE_TASK_UNSEEN, task, watch.now);
        notes_send(&draft);
        drop(jni, task);
    } else if (sight.step == JVM_NOTE_TASK_END) {
        drop(jni, task);
    }
}

static bool is_due(const struct task *task)
{
    const int64_t gap = watch.now - task->looked_at;
    const bool is_urgent = !task->is_told || task->holding_at >= task->looked_at;
    return watch.count <= FEW || is_urgent || gap >= STILL_GAP_MAX ||
           gap >= (watch.now - task->began) / STILL_FRACTION;
}

int64_t virtual_watch_look(JNIEnv *jni)
{
    watch.now = notes_now();
    if (watch.now + MILLISECOND < watch.look_due)
        return watch.look_due;
    const int64_t cpu_before = notes_cpu_time(0);
    watch.side_cost = 0;
    if (watch.now >= watch.hook_due && java_push_frame(jni)) {
        sockets_hook(jni);
        JNI(PopLocalFrame, NULL);
        watch.hook_due = watch.now + HOOK_EVERY;
        watch.side_cost = notes_cpu_time(0) - cpu_before;
    }
    sockets_list_unanswered(jni, watch.now - UNANSWERED_AFTER, take_reader);
    const bool lists_early = watch.seeks_holder && budget_allows(&watch.early_listings, watch.now);
    watch.has_listed = lists_early || watch.now >= watch.list_due;
    if (lists_early)
        budget_charge(&watch.early_listings, watch.now, list_all(jni));
    else if (watch.has_listed)
        list_all(jni);
    watch.seeks_holder = watch.has_waiter = false;
    watch.now = notes_now();
    for (struct task *task = tasks; task < tasks + watch.used; task++) {
        if (task->id && is_due(task) && java_push_frame(jni)) {
            look_at(jni, task);
            JNI(PopLocalFrame, NULL);
        }
    }
    const int64_t cost = notes_cpu_time(0) - cpu_before - watch.side_cost;
    const int64_t least = watch.has_waiter ? LOOK_EVERY : QUIET_LOOK_EVERY;
    watch.look_gap = budget_next_gap(watch.look_gap, least, cost * LOOK_SHARE);
    return watch.look_due = watch.now + watch.look_gap;
}

void virtual_watch_stop(JNIEnv *jni)
{
    for (struct task *task = tasks; task < tasks + watch.used; task++)
        if (task->id)
            drop(jni, task);
    sockets_unhook(jni);
    watch = (__typeof__(watch)){0};
}
