/* Turns the stacks of causes into places. Running code has many stacks, which become a few places;
 * a wait has one, or none where stacks were rationed. */
#include "explain/causes/causes.h"

#include <string.h>

#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "model/own_frames.h"
#include "model/runtimes/kernel.h"

/* `whole` times part / parts, where those may be too large to multiply. */
static nanos share_of(nanos whole, nanos part, nanos parts)
{
    return parts ? MIN((nanos)((double)whole * ((double)part / (double)parts)), whole) : 0;
}

static void move_time(struct cause *from, struct cause *to, nanos typical, nanos slow)
{
    const double share = from->time ? (double)(typical + slow) / (double)from->time : 0;
    const double slow_share = from->slow_time ? (double)slow / (double)from->slow_time : 0;
    to->jobs += from->jobs * share;
    to->slow_jobs += from->slow_jobs * slow_share;
    from->jobs -= from->jobs * share;
    from->slow_jobs -= from->slow_jobs * slow_share;
    to->time += typical + slow;
    to->slow_time += slow;
    from->time -= typical + slow;
    from->slow_time -= slow;
}

/* The samples that fell in short steps stand for all the short steps of their pool. */
static void share_pools(struct cause_sums *sums)
{
    VEC_EACH (sum, &sums->all) {
        if (!sum->pool)
            continue;
        sums->all.items[sum->pool - 1].votes += sum->votes;
        sums->all.items[sum->pool - 1].slow_votes += sum->slow_votes;
    }
    VEC_EACH (sum, &sums->all) {
        if (!sum->pool)
            continue;
        struct cause_sum *pool = &sums->all.items[sum->pool - 1];
        struct cause *from = &pool->cause;
        move_time(from, &sum->cause,
                  share_of(from->time - from->slow_time, sum->votes, pool->votes),
                  share_of(from->slow_time, sum->slow_votes, pool->slow_votes));
        pool->votes -= sum->votes;
        pool->slow_votes -= sum->slow_votes;
        if (!sum->cause.worst_time)
            sum->cause.worst = from->worst;
    }
}

/* How much of some samples has one function in its stack. */
struct function_weight {
    uint64_t function;
    double weight, depths; /* the second is weighted too, and counts from the innermost frame */
    int64_t samples;
    size_t last_member;
};

struct members {
    struct cause_sum **items;
    size_t count, capacity;
};

/* A function without a name is known only by the offsets in it, which are many. Those at which a
 * library is entered count as one, so that the library can hold most of the samples. The stripped
 * builds of HAProxy, PgBouncer and PHP-FPM all need this. */
static uint64_t function_key(const struct trace *trace, stack_id frame)
{
    const struct frame *known = stacks_frame(&trace->stacks, frame);
    const bool enters_library =
        known->module && known->caller &&
        stacks_frame(&trace->stacks, known->caller)->module != known->module &&
        !stacks_has_symbol(&trace->stacks, &trace->names, frame);
    return (uint64_t)(enters_library ? 0 : known->function) << 32 | known->module;
}

/* A sample is known by the user's own code, since that is what can be changed. Failing that it is
 * known by a package's, or else by its innermost frame. */
static stack_id own_frame(const struct analysis *analysis, stack_id stack)
{
    const struct stack_info *info = sites_stack_info(analysis, stack);
    const bool is_in_package =
        info->users != info->site && info->users &&
        stacks_may_call_handlers(&analysis->trace->stacks, &analysis->trace->names, info->site);
    return is_in_package && !sites_is_wrapper(analysis, info->users) ? info->users : info->site;
}

static stack_id first_frame(const struct analysis *analysis, stack_id stack)
{
    const stack_id frame = own_frame(analysis, stack);
    return frame ? frame : stack;
}

static stack_id next_frame(const struct analysis *analysis, stack_id frame)
{
    return own_frame(analysis, stacks_frame(&analysis->trace->stacks, frame)->caller);
}

/* The deepest function that holds most of the weight, or else the heaviest. 0 if none has enough
 * samples to be named. */
static uint64_t choose_function(const struct analysis *analysis, const struct members *members,
                                bool of_slow)
{
    VEC(struct function_weight) weights = {0};
    struct map by_function = {0};
    double total = 0;
    for (size_t i = 0; i < members->count; i++) {
        const struct cause_sum *sum = members->items[i];
        const double weight = (double)(of_slow ? sum->cause.slow_time : sum->cause.time);
        double depth = 0;
        total += weight;
        for (stack_id frame = first_frame(analysis, sum->cause.culprit.stack); frame && weight > 0;
             frame = next_frame(analysis, frame), depth++) {
            const uint64_t function = function_key(analysis->trace, frame);
            struct function_weight *known =
                MAP_ITEM(&by_function, 0, function, &weights,
                         (struct function_weight){function, .last_member = SIZE_MAX});
            if (known->last_member != i)
                *known = (struct function_weight){function, known->weight + weight,
                                                  known->depths + weight * depth,
                                                  known->samples + sum->samples, i};
        }
    }
    struct function_weight best = {0};
    VEC_EACH (known, &weights) {
        const bool deeper = known->depths * best.weight < best.depths * known->weight;
        const bool both_hold_most = MIN(known->weight, best.weight) * 2 > total;
        /* A caller is always a little heavier than the function that does nearly all its work. */
        const bool are_alike =
            MIN(known->weight, best.weight) * 4 >= MAX(known->weight, best.weight) * 3;
        if (known->samples >= PLACE_SAMPLES_MIN &&
            (both_hold_most || are_alike ? deeper : known->weight > best.weight))
            best = *known;
    }
    VEC_FREE(&weights);
    map_free(&by_function);
    return best.function;
}

static stack_id frame_in(const struct analysis *analysis, stack_id stack, uint64_t function)
{
    stack_id frame = first_frame(analysis, stack);
    while (frame && function_key(analysis->trace, frame) != function)
        frame = next_frame(analysis, frame);
    return frame;
}

/* If the samples under the function are mostly in the kernel, the call that most are in. */
static const char *main_system_call(const struct analysis *analysis, const struct members *members,
                                    uint64_t function)
{
    const char *call = NULL;
    double lead = 0;
    double surplus = 0;
    VEC_EACH (member, members) {
        const struct cause *cause = &(*member)->cause;
        const double time =
            frame_in(analysis, cause->culprit.stack, function) ? (double)cause->time : 0;
        surplus += cause->detail ? time : -time;
        /* This is a majority vote in one pass. */
        lead += !cause->detail ? 0 : cause->detail == call ? time : -time;
        call = lead < 0 ? cause->detail : call;
        lead = lead < 0 ? -lead : lead;
    }
    double in_call = 0;
    VEC_EACH (member, members)
        if (frame_in(analysis, (*member)->cause.culprit.stack, function))
            in_call += (double)((*member)->cause.detail == call ? (*member)->cause.time
                                                                : -(*member)->cause.time);
    return surplus <= 0 ? NULL : in_call > 0 ? call : "in several calls";
}

/* Gives the members that pass through the function its heaviest frame, and takes them out. */
static void place_in(const struct analysis *analysis, struct members *members, uint64_t function)
{
    struct map micros = {0};
    stack_id heaviest = 0;
    VEC_EACH (member, members) {
        const stack_id frame = frame_in(analysis, (*member)->cause.culprit.stack, function);
        const nanos sum = map_get(&micros, 0, frame) + (*member)->cause.time / MICROSECOND + 1;
        map_put(&micros, 0, frame, (uint32_t)MIN(sum, UINT32_MAX));
        if (frame && (!heaviest || sum > map_get(&micros, 0, heaviest)))
            heaviest = frame;
    }
    const char *call = main_system_call(analysis, members, function);
    size_t kept = 0;
    VEC_EACH (member, members) {
        if (frame_in(analysis, (*member)->cause.culprit.stack, function)) {
            (*member)->cause.culprit.stack = heaviest;
            (*member)->cause.detail = (*member)->cause.reason ? (*member)->cause.detail : call;
        } else {
            members->items[kept++] = *member;
        }
    }
    members->count = kept;
    map_free(&micros);
}

static void place_members(const struct analysis *analysis, struct members *members)
{
    /* What the slow jobs run is placed first, so that the many typical ones do not dilute it. */
    for (size_t places = 0; places < PLACES_MAX && members->count; places++) {
        const uint64_t function = choose_function(analysis, members, places == 0);
        if (function)
            place_in(analysis, members, function);
    }
    VEC_EACH (member, members) {
        (*member)->cause.culprit.stack = 0;
        (*member)->cause.detail = (*member)->cause.reason ? (*member)->cause.detail : NULL;
    }
}

/* What runs under one lock is placed by itself, and so is what runs alone or for a reason. */
static uint64_t circumstances(const struct cause_sum *sum)
{
    const struct cause *cause = &sum->cause;
    const uint64_t parts[] = {cause->through == THROUGH_LOCK,
                              cause->reason,
                              cause->flags & (CAUSE_ALONE | CAUSE_POOL_FULL),
                              (uintptr_t)cause->peer,
                              sum->key.series,
                              cause->through == THROUGH_LOCK ? sum->key.waiter_object : 0};
    return map_hash(parts, sizeof parts);
}

void places_of_running(const struct analysis *analysis, struct cause_sums *sums)
{
    VEC(struct members) groups = {0};
    struct map by_circumstances = {0};
    share_pools(sums);
    overhead_keep_large(sums);
    VEC_EACH (sum, &sums->all) {
        if (!sum->pool)
            continue;
        const uint64_t key = circumstances(sum);
        struct members *members = MAP_ITEM(&by_circumstances, 0, key, &groups, (struct members){0});
        VEC_PUSH(members, sum);
    }
    VEC_EACH (members, &groups) {
        place_members(analysis, members);
        VEC_FREE(members);
    }
    VEC_FREE(&groups);
    map_free(&by_circumstances);
}

/* The waits that differ only in the stack of one party, which some of them lack. */
struct stack_group {
    VEC(size_t) bare, stacked; /* places in the causes */
    nanos stacked_time;
};

/* Whose missing stacks are made up for. */
enum lack {
    LACK_OF_CULPRIT,
    LACK_OF_WAITER,
    /* Where calls are not traced, only its stack gives a wait an object. So one without a stack is
     * like those on any object that the same cause ended. */
    LACK_OF_UNTRACED_WAITER,
};

static struct party *party_of(struct cause *cause, enum lack lack)
{
    return lack == LACK_OF_CULPRIT ? &cause->culprit : &cause->waiter;
}

static void scale_group(struct causes *causes, const struct stack_group *group, enum lack lack)
{
    VEC_EACH (bare, &group->bare) {
        nanos rest = group->stacked_time;
        VEC_EACH (stacked, &group->stacked) {
            struct cause *from = &causes->items[*bare];
            struct cause *model = &causes->items[*stacked];
            struct cause part = *from;
            part.time = part.slow_time = 0;
            part.jobs = part.slow_jobs = 0;
            part.flags |= CAUSE_SCALED;
            part.steps = share_of(from->steps, model->time, rest);
            from->steps -= part.steps;
            party_of(&part, lack)->stack = party_of(model, lack)->stack;
            if (lack == LACK_OF_UNTRACED_WAITER)
                part.waiter.object = model->waiter.object;
            move_time(from, &part, share_of(from->time - from->slow_time, model->time, rest),
                      share_of(from->slow_time, model->time, rest));
            /* The one wait that was worst is not known to have been here. */
            part.worst_time = group->stacked.count > 1 ? 0 : part.worst_time;
            rest -= model->time;
            if (part.time)
                VEC_PUSH(causes, part);
        }
    }
}

/* Shares the time of waits without a stack among those like them that have one. */
static void scale_stacks(const struct analysis *analysis, struct causes *causes, enum lack lack)
{
    VEC(struct stack_group) groups = {0};
    struct map by_key = {0};
    for (size_t i = 0; i < causes->count; i++) {
        struct cause cause = causes->items[i];
        struct party *party = party_of(&cause, lack);
        const bool has_stack = sites_stack_info(analysis, party->stack)->user;
        if (!party->object || !cause.time)
            continue;
        if (lack == LACK_OF_UNTRACED_WAITER) {
            if (!has_stack && trace_object(analysis->trace, party->object)->kind != OBJECT_UNKNOWN)
                continue;
            party->object = 0;
        }
        party->stack = 0;
        const struct cause_key key = cause_key_of(analysis, &cause, BY_STACK);
        const uint64_t hash = map_hash(&key, sizeof key);
        struct stack_group *group = MAP_ITEM(&by_key, 0, hash, &groups, (struct stack_group){0});
        if (has_stack)
            VEC_PUSH(&group->stacked, i);
        else
            VEC_PUSH(&group->bare, i);
        group->stacked_time = MIN(group->stacked_time + (has_stack ? cause.time : 0), NANOS_MAX);
    }
    VEC_EACH (group, &groups) {
        scale_group(causes, group, lack);
        VEC_FREE(&group->bare);
        VEC_FREE(&group->stacked);
    }
    VEC_FREE(&groups);
    map_free(&by_key);
}

/* Where no rule says what a system call waited for, the kernel's own function is the best clue. */
static void name_kernel_function(const struct trace *trace, struct cause *cause)
{
    const enum object_kind kind = trace_object(trace, cause->culprit.object)->kind;
    if (cause->reason || !cause->culprit.object || cause->what != WHAT_UNKNOWN ||
        (kind != OBJECT_SYSCALL && kind != OBJECT_UNKNOWN))
        return;
    const name_id function =
        kernel_traits(&trace->stacks, &trace->names, cause->culprit.stack).function;
    cause->detail = function ? names_text(&trace->names, function) : NULL;
}

void places_of_waits(const struct analysis *analysis, struct causes *causes)
{
    scale_stacks(analysis, causes, LACK_OF_CULPRIT);
    scale_stacks(analysis, causes, LACK_OF_WAITER);
    /* Where no wait of its length has a stack, those of other lengths must do. */
    VEC_EACH (cause, causes)
        cause->culprit_class = cause->waiter_class = 0;
    scale_stacks(analysis, causes, LACK_OF_CULPRIT);
    scale_stacks(analysis, causes, LACK_OF_WAITER);
    if (analysis->trace->counters[COUNTER_RATIONED_STACKS])
        scale_stacks(analysis, causes, LACK_OF_UNTRACED_WAITER);
    VEC_EACH (cause, causes) {
        name_kernel_function(analysis->trace, cause);
        const bool is_in_call = reason_is_answer(cause->reason) || cause->what == WHAT_NETWORK;
        if (cause->culprit.object || is_in_call)
            cause->culprit.stack = sites_place(analysis, cause->culprit.stack);
        /* Where an event loop waits for everything says nothing about one call. */
        if (is_in_call && cause->culprit.stack && sites_is_wrapper(analysis, cause->culprit.stack))
            cause->culprit.stack = 0;
        cause->waiter.stack = sites_place(analysis, cause->waiter.stack);
        cause->holder.stack = sites_place(analysis, cause->holder.stack);
    }
}
