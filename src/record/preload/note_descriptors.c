#include "record/preload/note_descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A descriptor can be closed in ways that the library does not see, so answers are not kept long.
 */
#define CHECK_EVERY (100 * MILLISECOND)
/* These bound the work of a round, and the memory of a long recording. */
#define LOOK_UPS_A_ROUND 1024
#define ENTRIES_MAX (1 << 17)
/* Descriptors below this are followed through a fork, and looked up before they are used. */
#define LOW_DESCRIPTORS 32

#define CHANNEL_OF_PORTS(from, to)                                                                 \
    (CHANNEL_FIRST | UINT64_C(1) << 61 | (uint64_t)(from) << 16 | (to))

/* What a descriptor leads to. */
struct destination {
    name_id target;
    enum object_kind kind;
    bool is_pipe;
    /* Channels, or 0, by STEP_READ and STEP_WRITE. */
    uint64_t waits_for[2], releases[2];
};

static bool is_pipe(const char *link)
{
    struct statx status;
    return strncmp(link, "pipe:", strlen("pipe:")) == 0 ||
           (*link == '/' && statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
            S_ISFIFO(status.stx_mode));
}

/* Returns false if it is too early to tell, as of a socket that is not yet connected. */
static bool find_channels(struct note_descriptors *table, int32_t pid, const char *link,
                          struct destination *destination)
{
    destination->is_pipe = is_pipe(link);
    if (destination->is_pipe) {
        const uint64_t data = CHANNEL_FIRST | map_hash(link, strlen(link)) >> 4 << 1;
        const uint64_t room = data | 1;
        destination->waits_for[STEP_READ] = destination->releases[STEP_WRITE] = data;
        destination->waits_for[STEP_WRITE] = destination->releases[STEP_READ] = room;
    }
    const uint64_t inode = socket_inode_in(link);
    const struct socket_row *row =
        inode ? open_sockets_find(&table->descriptors->sockets, pid, inode) : NULL;
    if (row && row->remote_port) {
        destination->waits_for[STEP_READ] = CHANNEL_OF_PORTS(row->remote_port, row->local_port);
        destination->releases[STEP_WRITE] = CHANNEL_OF_PORTS(row->local_port, row->remote_port);
    }
    return !inode || row;
}

/* Returns a destination, counted from 1; or 0. */
static uint32_t destination_of(struct note_descriptors *table, int32_t pid, const char *link)
{
    const uint64_t hash = map_hash(link, strlen(link));
    const uint32_t known = map_get(&table->by_link, 0, hash);
    if (known)
        return known;
    struct event described = {.tid = pid};
    descriptors_describe(table->descriptors, &described, link);
    struct destination destination = {.target = described.descriptor.target,
                                      .kind = described.descriptor.kind};
    if (!find_channels(table, pid, link, &destination))
        return 0;
    VEC_PUSH(&table->destinations, destination);
    map_put(&table->by_link, 0, hash, (uint32_t)table->destinations.count);
    return (uint32_t)table->destinations.count;
}

static uint32_t entry_of(const struct note_descriptors *table, int32_t pid, int32_t number)
{
    return map_get(&table->by_number, (uint32_t)pid, (uint32_t)number);
}

static void set_entry(struct note_descriptors *table, int32_t pid, int32_t number,
                      uint32_t destination)
{
    map_remove(&table->checked, (uint32_t)pid, (uint32_t)number);
    if (destination)
        map_put(&table->by_number, (uint32_t)pid, (uint32_t)number, destination);
    else
        map_remove(&table->by_number, (uint32_t)pid, (uint32_t)number);
}

static bool was_closed_since(const struct note_descriptors *table,
                             const struct descriptor_step *step, int32_t number)
{
    return table->control->close_times[close_time_index(step->inner_pid, number)] > step->time ||
           map_get(&table->exec_steps, 0, (uint32_t)step->pid) > step - table->steps.items + 1;
}

static void look_up(struct note_descriptors *table, const struct descriptor_step *step,
                    int32_t number)
{
    char link[NAME_MAX_BYTES] = "";
    if (!table->look_ups_left || was_closed_since(table, step, number))
        return;
    table->look_ups_left--;
    if (readlink(label("/proc/%d/fd/%d", step->pid, number).text, link, sizeof link - 1) > 0 &&
        !was_closed_since(table, step, number))
        set_entry(table, step->pid, number, destination_of(table, step->pid, link));
}

/* A pipe's writer may write once and exit, long after the reader began to wait. */
static void look_ahead(struct note_descriptors *table, const struct descriptor_step *step)
{
    const bool alive = proc_is_alive(step->pid);
    for (int32_t number = 0; alive && number < LOW_DESCRIPTORS; number++)
        if (!entry_of(table, step->pid, number))
            look_up(table, step, number);
}

static void check(struct note_descriptors *table, const struct descriptor_step *step,
                  struct events *events)
{
    const uint32_t before = entry_of(table, step->pid, step->number);
    look_up(table, step, step->number);
    const uint32_t entry = entry_of(table, step->pid, step->number);
    if (!entry)
        return;
    map_put(&table->checked, (uint32_t)step->pid, (uint32_t)step->number, 1);
    const struct destination destination = table->destinations.items[entry - 1];
    if (entry != before && destination.is_pipe)
        look_ahead(table, step);
    struct event *event = events_add(events, EVENT_DESCRIPTOR, step->time, step->tid);
    event->pid = step->pid;
    event->descriptor.number = step->number;
    event->descriptor.target = destination.target;
    event->descriptor.kind = destination.kind;
}

static void use(struct note_descriptors *table, const struct descriptor_step *step,
                struct events *events)
{
    if (!map_get(&table->checked, (uint32_t)step->pid, (uint32_t)step->number))
        check(table, step, events);
    const uint32_t entry = entry_of(table, step->pid, step->number);
    if (!entry || step->kind == STEP_USE)
        return;
    const struct destination *destination = &table->destinations.items[entry - 1];
    const stack_id stack = events->items[step->intent].stack;
    events->items[step->intent].sync.address = destination->waits_for[step->kind];
    if (!destination->releases[step->kind])
        return;
    struct event *release = events_add(events, EVENT_RELEASE, step->time, step->tid);
    release->pid = step->pid;
    release->stack = stack;
    release->sync.address = destination->releases[step->kind];
}

static void take_step(struct note_descriptors *table, const struct descriptor_step *step,
                      struct events *events)
{
    switch (step->kind) {
    case STEP_READ:
    case STEP_WRITE:
    case STEP_USE:
        use(table, step, events);
        break;
    case STEP_CLOSE:
        set_entry(table, step->pid, step->number, 0);
        break;
    case STEP_REPLACE:
        set_entry(table, step->pid, step->number, entry_of(table, step->pid, step->original));
        look_up(table, step, step->number);
        break;
    case STEP_TOLD:
        set_entry(
            table, step->pid, step->number,
            destination_of(table, step->pid, names_text(table->descriptors->names, step->link)));
        break;
    case STEP_FORK:
    case STEP_EXEC:
        for (int32_t number = 0; number < LOW_DESCRIPTORS; number++)
            set_entry(table, step->pid, number,
                      step->kind == STEP_FORK ? entry_of(table, step->parent, number) : 0);
        look_ahead(table, step);
        break;
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct descriptor_step *)left)->time,
                   ((const struct descriptor_step *)right)->time);
}

static void forget_all(struct note_descriptors *table)
{
    VEC_FREE(&table->destinations);
    map_free(&table->by_link);
    map_free(&table->by_number);
    map_free(&table->checked);
}

void note_descriptors_end_round(struct note_descriptors *table, nanos now, struct events *events)
{
    if (table->destinations.count + table->by_number.count > ENTRIES_MAX)
        forget_all(table);
    if (now - table->checked_since > CHECK_EVERY) {
        table->checked_since = now;
        map_free(&table->checked);
    }
    table->look_ups_left = LOOK_UPS_A_ROUND;
    VEC_SORT(&table->steps, by_time);
    for (uint32_t i = 0; i < table->steps.count; i++)
        if (table->steps.items[i].kind == STEP_EXEC)
            map_put(&table->exec_steps, 0, (uint32_t)table->steps.items[i].pid, i + 1);
    VEC_EACH (step, &table->steps)
        take_step(table, step, events);
    table->steps.count = 0;
    map_free(&table->exec_steps);
}

void note_descriptors_free(struct note_descriptors *table)
{
    forget_all(table);
    VEC_FREE(&table->steps);
}
