/* Threads are placed in order of rank, and each brings its process and that one's ancestors along.
 * So every branch of the tree stands where its most important thread would. */
#include "ui/timeline/outline.h"

#include "explain/sites/roles.h"

#define FAMILY_MIN 3
#define REST_MIN 2
#define DEPTH_MAX 4
#define ANCESTORS_SEARCHED 64
/* A short process lives for less than this fraction of the time. So many of them share lanes. */
#define SHORT_FRACTION 3
#define SHORT_PROCESSES_MIN 8
/* A compiler's driver starts the compiler and the assembler, and is otherwise like a shell. */
#define DRIVER_CHILDREN_MAX 2
/* A parent only waits if it runs for less than these fractions of its life and of the whole time.
 */
#define WAITER_OF_LIFE 3
#define WAITER_OF_WINDOW 50
/* In a lane, a process's thread is left out if it ran less than this fraction of its busiest. */
#define HELPER_FRACTION 10

/* A thread, or with none a process that has rows under it. */
struct item {
    const struct ranked_thread *ranked;
    process_id process;
    bool in_lane;
};

struct branch {
    const struct ranked_thread *main, *busiest; /* the second is NULL outside the program */
    uint32_t threads, children;
    uint32_t shown; /* threads besides its main one, and those of its descendants */
    process_id parent;
    bool only_waits, is_short, is_hidden, is_placed, shows_children;
    VEC(struct item) items;
};

struct builder {
    const struct analysis *analysis;
    const struct trace *trace;
    struct outline_rules rules;
    struct outline *outline;
    struct thread_list *members;
    struct branch *branches; /* by process; 0 is the root, and has the threads of none */
    struct thread_list rest;
};

static const struct thread *thread_of(const struct builder *builder,
                                      const struct ranked_thread *ranked)
{
    return trace_thread(builder->trace, ranked->total->thread);
}

static nanos running_of(const struct ranked_thread *ranked)
{
    return ranked->total->states[STATE_RUNNING];
}

static bool is_shell(const char *name)
{
    static const char *const SHELLS[] = {"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"};
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++)
        if (strcmp(name, SHELLS[i]) == 0)
            return true;
    return false;
}

static void judge_branch(const struct builder *builder, process_id id)
{
    struct branch *branch = &builder->branches[id];
    if (!branch->main)
        return;
    const struct totals *totals = &builder->analysis->totals;
    const struct thread *main = thread_of(builder, branch->main);
    const nanos life = main->end - main->start;
    const nanos window = totals->end - totals->start;
    branch->only_waits =
        branch->children && branch->threads == 1 && !branch->main->matters &&
        running_of(branch->main) < MIN(life / WAITER_OF_LIFE, window / WAITER_OF_WINDOW);
    branch->is_short = trace_process(builder->trace, id)->born && life < window / SHORT_FRACTION;
    const bool only_starts_others = branch->is_short || branch->children <= DRIVER_CHILDREN_MAX ||
                                    is_shell(names_text(&builder->trace->names, main->name));
    branch->is_hidden = builder->rules.hides && branch->only_waits && only_starts_others;
}

static void survey(const struct builder *builder, const struct ranking *ranking)
{
    VEC_EACH (ranked, ranking) {
        const process_id id = thread_of(builder, ranked)->process;
        struct branch *branch = &builder->branches[id];
        if (id && trace_process(builder->trace, id)->main == ranked->total->thread)
            branch->main = ranked;
        if (!branch->busiest || running_of(ranked) > running_of(branch->busiest))
            branch->busiest = ranked;
        if (!branch->threads++ && id)
            builder->branches[trace_process(builder->trace, id)->parent].children++;
    }
    for (process_id id = 1; id < trace_process_limit(builder->trace); id++)
        judge_branch(builder, id);
}

/* Lanes are of use where processes come one after another, so that there are far fewer lanes. */
static bool has_use_for_lanes(const struct builder *builder)
{
    double count = 0;
    double lived = 0;
    nanos first = NANOS_MAX;
    nanos last = 0;
    for (process_id id = 1; id < trace_process_limit(builder->trace); id++) {
        const struct branch *branch = &builder->branches[id];
        if (!branch->is_short || branch->is_hidden)
            continue;
        const struct thread *main = thread_of(builder, branch->main);
        count++;
        lived += (double)(main->end - main->start);
        first = MIN(first, main->start);
        last = MAX(last, main->end);
    }
    return count >= SHORT_PROCESSES_MIN && 2 * lived <= count * (double)(last - first);
}

static bool is_in_lanes(const struct builder *builder, process_id id)
{
    return builder->outline->has_lanes && builder->branches[id].is_short;
}

/* The nearest ancestor that can have a row. In a lane it is the furthest, so that the processes of
 * a recursive make share theirs. It is 0 where the tree would be too deep, or runs in a circle. */
static process_id find_parent(const struct builder *builder, process_id id)
{
    const bool wants_furthest = is_in_lanes(builder, id);
    process_id found = 0;
    int depth = 0;
    for (int steps = 0; (id = trace_process(builder->trace, id)->parent); steps++) {
        const struct branch *branch = &builder->branches[id];
        if (steps == ANCESTORS_SEARCHED)
            return 0;
        if (!branch->threads || branch->is_hidden || is_in_lanes(builder, id))
            continue;
        found = found && !wants_furthest ? found : id;
        depth++;
    }
    return depth < DEPTH_MAX || wants_furthest ? found : 0;
}

static bool is_left_to_the_rest(const struct builder *builder, const struct ranked_thread *ranked)
{
    const process_id id = thread_of(builder, ranked)->process;
    const struct branch *branch = &builder->branches[id];
    if (branch->is_hidden)
        return true;
    if (is_in_lanes(builder, id))
        return running_of(ranked) < running_of(branch->busiest) / HELPER_FRACTION;
    return ranked->hardly_ran;
}

static void count_shown(const struct builder *builder, const struct ranked_thread *ranked)
{
    const process_id id = thread_of(builder, ranked)->process;
    struct branch *branch = &builder->branches[id];
    branch->shown += ranked != branch->main && !is_in_lanes(builder, id);
    for (process_id above = branch->parent; above; above = builder->branches[above].parent) {
        builder->branches[above].shown++;
        builder->branches[above].shows_children = true;
    }
}

static void place_process(const struct builder *builder, process_id id)
{
    for (; id && !builder->branches[id].is_placed; id = builder->branches[id].parent) {
        builder->branches[id].is_placed = true;
        VEC_PUSH(&builder->branches[builder->branches[id].parent].items,
                 (struct item){.process = id});
    }
}

static void place_thread(struct builder *builder, const struct ranked_thread *ranked, bool is_flat)
{
    const process_id id = thread_of(builder, ranked)->process;
    const struct branch *branch = &builder->branches[id];
    const bool heads_rows = !is_flat && branch->shown && ranked == branch->main;
    if (is_left_to_the_rest(builder, ranked)) {
        if (!heads_rows)
            VEC_PUSH(&builder->rest, ranked->total->thread);
        return;
    }
    const process_id under = is_flat ? 0 : branch->shown ? id : branch->parent;
    const bool in_lane =
        is_in_lanes(builder, id) && !map_get(builder->rules.apart, 0, ranked->total->thread);
    place_process(builder, under);
    if (!heads_rows)
        VEC_PUSH(&builder->branches[under].items, (struct item){ranked, .in_lane = in_lane});
}

static bool is_omitted(const struct builder *builder, const struct ranked_thread *ranked)
{
    return thread_set_has(builder->rules.omitted, ranked->total->thread);
}

/* One process alone needs no tree. */
static void place_all(struct builder *builder, const struct ranking *ranking)
{
    const struct branch *only = NULL;
    bool is_flat = true;
    for (process_id id = 1; id < trace_process_limit(builder->trace); id++)
        if (builder->branches[id].threads)
            builder->branches[id].parent = find_parent(builder, id);
    VEC_EACH (ranked, ranking) {
        const struct branch *branch = &builder->branches[thread_of(builder, ranked)->process];
        if (is_omitted(builder, ranked) || is_left_to_the_rest(builder, ranked))
            continue;
        count_shown(builder, ranked);
        is_flat &= !only || only == branch;
        only = branch;
    }
    VEC_EACH (ranked, ranking)
        if (!is_omitted(builder, ranked))
            place_thread(builder, ranked, is_flat);
}

static size_t open_group(const struct builder *builder, struct timeline_row row)
{
    row.first = (uint32_t)builder->members->count;
    VEC_PUSH(builder->outline, row);
    return builder->outline->count - 1;
}

static void close_group(const struct builder *builder, size_t place)
{
    struct timeline_row *row = &builder->outline->items[place];
    row->count = (uint32_t)builder->members->count - row->first;
    row->below = (uint32_t)(builder->outline->count - place - 1);
    row->thread = row->thread ? row->thread : builder->members->items[row->first];
}

/* `above` is a thread of the row above it in the tree, or 0. */
static void add_thread(const struct builder *builder, thread_id thread, bool matters,
                       uint8_t indent, thread_id above)
{
    const struct thread *own = trace_thread(builder->trace, thread);
    const struct thread *other = trace_thread(builder->trace, above);
    VEC_PUSH(builder->members, thread);
    VEC_PUSH(builder->outline,
             (struct timeline_row){ROW_THREAD, thread, .indent = indent, .matters = matters,
                                   .follows_name = above && own->name == other->name});
}

struct lane_entry {
    nanos start, end;
    thread_id thread;
    uint32_t rank, lane;
};

static int by_start(const void *left, const void *right)
{
    const struct lane_entry *a = left;
    const struct lane_entry *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->thread, b->thread);
}

static int by_lane(const void *left, const void *right)
{
    const struct lane_entry *a = left;
    const struct lane_entry *b = right;
    return a->lane != b->lane ? COMPARE(a->lane, b->lane) : by_start(a, b);
}

/* Each goes into the first lane that is free, so the upper lanes are the fuller. */
static void choose_lanes(struct lane_entry *entries, size_t count)
{
    nanos *free_from = mem_alloc(count, sizeof *free_from);
    qsort(entries, count, sizeof *entries, by_start);
    for (struct lane_entry *entry = entries; entry < entries + count; entry++) {
        while (free_from[entry->lane] > entry->start)
            entry->lane++;
        free_from[entry->lane] = entry->end;
    }
    qsort(entries, count, sizeof *entries, by_lane);
    free(free_from);
}

static void add_lanes(const struct builder *builder, const struct branch *branch, uint8_t indent)
{
    struct lane_entry *entries = mem_alloc(branch->items.count, sizeof *entries);
    uint32_t count = 0;
    VEC_EACH (item, &branch->items) {
        if (!item->in_lane)
            continue;
        const struct thread *thread = thread_of(builder, item->ranked);
        entries[count] = (struct lane_entry){thread->start, thread->end,
                                             item->ranked->total->thread, .rank = count};
        count++;
    }
    choose_lanes(entries, count);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const size_t row = open_group(builder, (struct timeline_row){ROW_LANE, .indent = indent});
        uint32_t best = first;
        for (; end < count && entries[end].lane == entries[first].lane; end++) {
            VEC_PUSH(builder->members, entries[end].thread);
            best = entries[end].rank < entries[best].rank ? end : best;
        }
        builder->outline->items[row].thread = entries[best].thread;
        close_group(builder, row);
    }
    free(entries);
}

/* Equal for the threads of one family; 0 for an item that is in none. */
static uint64_t family_of(const struct builder *builder, const struct item *item)
{
    if (!item->ranked || item->in_lane)
        return 0;
    const thread_id thread = item->ranked->total->thread;
    const struct branch *branch = &builder->branches[thread_of(builder, item->ranked)->process];
    if (branch->main == item->ranked && branch->shown)
        return 0;
    const char *role = roles_of(builder->analysis, thread);
    return role ? map_hash(role, strlen(role)) : builder->analysis->families[thread].first;
}

/* The items of a branch that are of one family, as a list. */
struct kin {
    uint32_t next; /* or 0 */
    uint32_t size; /* on the first, and else 0 */
    uint32_t first;
};

static struct kin *find_kin(const struct builder *builder, const struct branch *branch)
{
    struct kin *kin = mem_alloc(branch->items.count, sizeof *kin);
    struct map latest = {0};
    for (uint32_t i = 0; i < branch->items.count; i++) {
        const uint64_t family = family_of(builder, &branch->items.items[i]);
        const uint32_t before = family ? map_get(&latest, 0, family) : 0;
        kin[i].first = before ? kin[before - 1].first : i;
        kin[kin[i].first].size++;
        if (before)
            kin[before - 1].next = i;
        map_put(&latest, 0, family, i + 1);
    }
    map_free(&latest);
    return kin;
}

static void add_family(const struct builder *builder, process_id id, const struct kin *kin,
                       uint32_t first, uint8_t indent, thread_id above)
{
    const struct item *items = builder->branches[id].items.items;
    const bool has_row = kin[first].size >= FAMILY_MIN;
    size_t row = 0;
    if (has_row) {
        above = items[first].ranked->total->thread;
        row = open_group(builder,
                         (struct timeline_row){ROW_FAMILY, .indent = indent++,
                                               .identity = map_scramble(id) ^
                                                           family_of(builder, &items[first])});
    }
    for (uint32_t i = first, left = kin[first].size; left--; i = kin[i].next)
        add_thread(builder, items[i].ranked->total->thread,
                   items[i].ranked->matters || items[i].ranked->mention != UINT32_MAX, indent,
                   above);
    if (has_row)
        close_group(builder, row);
}

static void add_items(struct builder *builder, process_id id, uint8_t indent, thread_id above);

/* A server's master that only waits adds nothing to the row of its workers' family. */
static bool is_only_head_of_family(const struct builder *builder, const struct branch *branch)
{
    if (!builder->rules.hides || !branch->only_waits || branch->items.count < FAMILY_MIN)
        return false;
    const uint64_t family = builder->analysis->families[branch->main->total->thread].first;
    VEC_EACH (item, &branch->items)
        if (family_of(builder, item) != family)
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEPTH_MAX deep */
static void add_process(struct builder *builder, process_id id, uint8_t indent)
{
    const struct branch *branch = &builder->branches[id];
    const bool has_main = branch->main && !is_omitted(builder, branch->main);
    const thread_id main = has_main ? branch->main->total->thread : 0;
    if (has_main && is_only_head_of_family(builder, branch)) {
        VEC_PUSH(&builder->rest, main);
        add_items(builder, id, indent, 0);
        return;
    }
    const size_t row = open_group(
        builder,
        (struct timeline_row){has_main ? ROW_THREAD : ROW_PROCESS,
                              has_main ? main : branch->busiest->total->thread, .indent = indent,
                              .is_parent = branch->shows_children, .identity = id});
    if (has_main)
        VEC_PUSH(builder->members, main);
    add_items(builder, id, indent + 1, builder->outline->items[row].thread);
    close_group(builder, row);
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void add_items(struct builder *builder, process_id id, uint8_t indent, thread_id above)
{
    const struct branch *branch = &builder->branches[id];
    struct kin *kin = find_kin(builder, branch);
    bool has_lanes = false;
    for (uint32_t i = 0; i < branch->items.count; i++) {
        const struct item *item = &branch->items.items[i];
        if (!item->ranked)
            add_process(builder, item->process, indent);
        else if (item->in_lane && !has_lanes)
            add_lanes(builder, branch, indent);
        else if (!item->in_lane && kin[i].size)
            add_family(builder, id, kin, i, indent, above);
        has_lanes |= item->in_lane;
    }
    free(kin);
}

static void add_rest(const struct builder *builder)
{
    const thread_id first = builder->rest.count ? builder->rest.items[0] : 0;
    const bool is_hidden =
        builder->branches[trace_thread(builder->trace, first)->process].is_hidden;
    const bool has_row = builder->rest.count >= REST_MIN || is_hidden;
    const size_t row = has_row ? open_group(builder, (struct timeline_row){.kind = ROW_REST}) : 0;
    VEC_EACH (thread, &builder->rest)
        add_thread(builder, *thread, false, has_row, 0);
    if (has_row)
        close_group(builder, row);
}

void outline_make(struct outline *outline, struct thread_list *members,
                  const struct analysis *analysis, const struct ranking *ranking,
                  struct outline_rules rules)
{
    const uint32_t processes = trace_process_limit(analysis->trace);
    struct builder builder = {analysis, analysis->trace,
                              rules,    outline,
                              members,  .branches = mem_alloc(processes, sizeof *builder.branches)};
    outline->count = members->count = 0;
    survey(&builder, ranking);
    outline->has_lanes = rules.shares_lanes && has_use_for_lanes(&builder);
    place_all(&builder, ranking);
    add_items(&builder, 0, 0, 0);
    add_rest(&builder);
    for (process_id id = 0; id < processes; id++)
        VEC_FREE(&builder.branches[id].items);
    free(builder.branches);
    VEC_FREE(&builder.rest);
}
