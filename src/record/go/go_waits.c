#include "record/go/go_waits.h"

#include <inttypes.h>
#include <string.h>

#define CASES_MAX 16
#define CALL_FRAMES_MAX 12
#define WAITERS_MAX (1 << 21)

/* What the runtime's semaphore is a part of, and how far into that it lies. The first row that fits
 * counts. A writer takes the Mutex at the start of an RWMutex before it waits for the readers. */
static const struct semaphore_use {
    uint32_t roles;
    enum task_wait kind;
    uint8_t offset;
    const char *label;
} SEMAPHORE_USES[] = {
    {GO_ROLE_MUTEX | GO_ROLE_WRITE_LOCK, TASK_WAIT_RWMUTEX, 4, "sync.RWMutex"},
    {GO_ROLE_MUTEX, TASK_WAIT_MUTEX, 4, "sync.Mutex"},
    {GO_ROLE_WRITE_LOCK, TASK_WAIT_RWMUTEX, 8, "sync.RWMutex"},
    {GO_ROLE_READ_LOCK, TASK_WAIT_RWMUTEX, 12, "sync.RWMutex"},
    {GO_ROLE_GROUP, TASK_WAIT_GROUP, 8, "sync.WaitGroup"},
    {GO_ROLE_FILE_LOCK, TASK_WAIT_MUTEX, 0, "the lock of a file or connection"},
    {0, TASK_WAIT_OTHER, 0, "a semaphore of Go's runtime"},
};

struct channel {
    uint64_t address, capacity;
    struct label type;
    bool is_full, has_senders;
};

/* What a wait's channels come to. */
struct cases {
    struct channel main;
    uint32_t main_count; /* of those that are not of the next two kinds */
    uint32_t timers;
    uint32_t signals; /* they carry nothing and have no room, like the channel of a context */
};

struct reading {
    const struct go_reader *reader;
    const struct go_header *header;
    const struct go_stack *stack;
    struct names *names;
};

static bool read_waiter(const struct reading *reading, uint64_t address,
                        uint64_t fields[static GO_OFFSET_COUNT])
{
    return go_read_fields(reading->reader, address, GO_WAITER_G, GO_WAITER_CHANNEL, fields) &&
           fields[GO_WAITER_G] == reading->header->address;
}

/* Only a channel's waiter is sure to be linked to its goroutine. Another is among the variables of
 * the frame that queued it, and one that is no longer queued has no word. */
static uint64_t find_waiter(const struct reading *reading, const struct go_frame *frame,
                            uint64_t fields[static GO_OFFSET_COUNT])
{
    const struct go_header *header = reading->header;
    if (read_waiter(reading, header->waiter, fields))
        return header->waiter;
    for (uint64_t at = frame->arguments; at > frame->sp && at - frame->sp <= GO_STRUCT_BYTES_MAX;) {
        at -= sizeof at;
        const uint64_t word = go_stack_word(reading->stack, at);
        if (!go_stack_may_point_to_heap(reading->stack, word) || word == header->address)
            continue;
        if (read_waiter(reading, word, fields) && fields[GO_WAITER_WORD])
            return word;
    }
    return 0;
}

static struct go_wait semaphore_wait(const struct reading *reading)
{
    const struct semaphore_use *use = SEMAPHORE_USES;
    while ((reading->stack->roles & use->roles) != use->roles)
        use++;
    struct go_wait wait = {use->kind, .label = names_intern(reading->names, use->label)};
    uint64_t fields[GO_OFFSET_COUNT];
    const struct go_frame *frame = go_stack_find(reading->stack, GO_ROLE_SEMAPHORE);
    if (find_waiter(reading, frame, fields) && fields[GO_WAITER_WORD]) {
        wait.word = fields[GO_WAITER_WORD];
        wait.address = wait.word - use->offset;
    }
    return wait;
}

/* The runtime's function takes the condition's list, which begins with two counts. */
static struct go_wait condition_wait(const struct reading *reading)
{
    const struct go_frame *frame = go_stack_find(reading->stack, GO_ROLE_CONDITION);
    const uint64_t list = go_stack_argument(reading->stack, frame, 0);
    struct go_wait wait = {TASK_WAIT_CONDITION, .label = names_intern(reading->names, "sync.Cond")};
    struct {
        uint32_t came, woken;
    } counts;
    if (go_read(reading->reader, list, &counts, sizeof counts) &&
        counts.came - counts.woken - 1 < WAITERS_MAX) {
        wait.address = list;
        wait.word = list + sizeof counts.came;
    }
    return wait;
}

static struct cases read_cases(const struct reading *reading)
{
    const struct go_reader *reader = reading->reader;
    struct cases cases = {0};
    uint64_t fields[GO_OFFSET_COUNT] = {[GO_WAITER_NEXT_CASE] = reading->header->waiter};
    for (size_t i = 0; i < CASES_MAX && read_waiter(reading, fields[GO_WAITER_NEXT_CASE], fields);
         i++) {
        if (!go_read_fields(reader, fields[GO_WAITER_CHANNEL], GO_CHANNEL_COUNT, GO_CHANNEL_SENDERS,
                            fields))
            return (struct cases){0};
        const struct channel channel = {
            fields[GO_WAITER_CHANNEL], fields[GO_CHANNEL_CAPACITY],
            go_type_name(&reader->build->types, fields[GO_CHANNEL_TYPE] - reader->bias),
            fields[GO_CHANNEL_COUNT] == fields[GO_CHANNEL_CAPACITY],
            fields[GO_CHANNEL_SENDERS] != 0};
        const bool is_timer = channel.capacity == 1 && !channel.has_senders &&
                              strcmp(channel.type.text, "time.Time") == 0;
        const bool is_signal = !channel.capacity && !channel.has_senders &&
                               strcmp(channel.type.text, "struct {}") == 0;
        cases.timers += is_timer;
        cases.signals += is_signal;
        if (!is_timer && (!is_signal || !cases.main_count))
            cases.main = channel;
        cases.main_count += !is_timer && !is_signal;
    }
    return cases;
}

static name_id channel_label(const struct reading *reading, const struct channel *channel)
{
    struct label text = label("chan %.80s", channel->type.text);
    if (channel->capacity)
        text = label("%s of %s", text.text, label_count(channel->capacity, "slot").text);
    return names_intern(reading->names, text.text);
}

/* Values that say nothing can only count who is inside. */
static bool is_semaphore(const struct channel *channel)
{
    const char *type = channel->type.text;
    return channel->capacity && (strcmp(type, "struct {}") == 0 || strcmp(type, "bool") == 0);
}

/* A select that sends on one channel, and can otherwise only give up, waits as a plain send does.
 */
static struct go_wait channel_wait(const struct reading *reading)
{
    const uint16_t *offsets = reading->reader->build->layout.offsets;
    const uint32_t roles = reading->stack->roles;
    const struct cases cases = read_cases(reading);
    const bool is_select = roles & GO_ROLE_SELECT;
    if (cases.timers && !cases.main_count && !cases.signals)
        return (struct go_wait){TASK_WAIT_TIMER, .is_timed = true};
    const bool sends = is_select
                           ? cases.main_count == 1 && cases.main.is_full && cases.main.has_senders
                           : roles & GO_ROLE_SEND;
    struct go_wait wait = {TASK_WAIT_SELECT, .is_timed = cases.timers > 0};
    if (is_select && !sends) {
        wait.word = cases.main.address ? reading->header->address + offsets[GO_G_WAKE_UP] : 0;
        wait.channel = cases.main_count == 1 ? cases.main.address : 0;
        return wait;
    }
    wait.kind = sends ? TASK_WAIT_SEND : TASK_WAIT_RECEIVE;
    if (sends && is_semaphore(&cases.main))
        wait.kind = TASK_WAIT_SEMAPHORE;
    wait.address = cases.main.address;
    if (wait.address) {
        wait.word = wait.address + offsets[sends ? GO_CHANNEL_SENDERS : GO_CHANNEL_RECEIVERS];
        wait.label = channel_label(reading, &cases.main);
    }
    return wait;
}

/* Gives the wait the frame's receiver for its object. */
static struct go_wait wait_for_receiver(const struct reading *reading, const struct go_frame *frame,
                                        enum task_wait kind, struct go_wait wait)
{
    const struct label type = go_type_name(&reading->reader->build->types, frame->site.receiver);
    wait.kind = kind;
    if (*type.text) {
        wait.address = go_stack_argument(reading->stack, frame, 0);
        wait.label = names_intern(reading->names, type.text);
    }
    return wait;
}

static struct go_wait call_wait(const struct reading *reading, const struct go_frame *first)
{
    const struct go_stack *stack = reading->stack;
    const struct go_frame *end = stack->frames + MIN(stack->count, CALL_FRAMES_MAX);
    struct go_wait wait = {.kind = TASK_WAIT_NETWORK};
    for (const struct go_frame *frame = first; frame < end; frame++)
        if (frame->site.roles & GO_ROLE_CALL &&
            go_socket_of_frame(reading->reader, stack, frame, &wait.socket))
            break;
    return wait;
}

/* An HTTP client queues requests only at its limit on connections. Otherwise one is being made. A
 * map begins with its count in every version. */
static bool is_at_connection_limit(const struct reading *reading, const struct go_frame *frame)
{
    uint64_t fields[GO_OFFSET_COUNT];
    return go_read_fields(reading->reader, go_stack_argument(reading->stack, frame, 0),
                          GO_TRANSPORT_QUEUES, GO_TRANSPORT_QUEUES, fields) &&
           go_read_word(reading->reader, fields[GO_TRANSPORT_QUEUES]) != 0;
}

/* Libraries build their pools and calls from channels, and the function that uses them says which.
 */
static struct go_wait wait_in_channels(const struct reading *reading)
{
    const struct go_stack *stack = reading->stack;
    const struct go_frame *last = &stack->frames[stack->count - 1];
    const struct go_frame *user = stack->frames;
    while (user < last && user->site.roles & GO_ROLE_RUNTIME)
        user++;
    const bool is_weighted = user->site.roles & GO_ROLE_WEIGHTED;
    const struct go_frame *pool = user + (is_weighted && user < last);
    if (user->site.roles & GO_ROLE_SLEEP)
        return (struct go_wait){TASK_WAIT_TIMER, .is_timed = true};
    if (user->site.roles & GO_ROLE_CALL)
        return call_wait(reading, user);
    if (user->site.roles & GO_ROLE_NEEDS_CONNECTION && !is_at_connection_limit(reading, user))
        return (struct go_wait){.kind = TASK_WAIT_NETWORK};
    struct go_wait wait = channel_wait(reading);
    if (user->site.roles & GO_ROLE_NEEDS_CONNECTION) {
        wait = wait_for_receiver(reading, user, TASK_WAIT_POOL, wait);
        wait.label = names_intern(reading->names, "the limit MaxConnsPerHost");
        return wait;
    }
    if (pool->site.roles & GO_ROLE_POOL)
        return wait_for_receiver(reading, pool, TASK_WAIT_POOL, wait);
    return is_weighted ? wait_for_receiver(reading, user, TASK_WAIT_SEMAPHORE, wait) : wait;
}

struct go_wait go_wait_read(const struct go_reader *reader, const struct go_header *header,
                            const struct go_stack *stack, struct names *names)
{
    const struct reading reading = {reader, header, stack, names};
    if (stack->roles & (GO_ROLE_RUNTIME | GO_ROLE_IDLE))
        return (struct go_wait){.kind = TASK_WAIT_IDLE};
    if (stack->roles & GO_ROLE_COLLECTOR)
        return (struct go_wait){.kind = TASK_WAIT_COLLECTOR};
    if (stack->roles & GO_ROLE_SEMAPHORE)
        return semaphore_wait(&reading);
    if (stack->roles & GO_ROLE_CONDITION)
        return condition_wait(&reading);
    if (stack->roles & (GO_ROLE_SEND | GO_ROLE_RECEIVE | GO_ROLE_SELECT))
        return wait_in_channels(&reading);
    if (stack->roles & GO_ROLE_SLEEP)
        return (struct go_wait){TASK_WAIT_TIMER, .is_timed = true};
    struct go_wait wait = {.kind =
                               stack->roles & GO_ROLE_POLL ? TASK_WAIT_NETWORK : TASK_WAIT_OTHER};
    if (wait.kind == TASK_WAIT_NETWORK)
        go_socket_awaited(reader, stack, header->address, &wait.socket);
    return wait;
}
