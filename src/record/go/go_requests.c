/* An HTTP/1 connection has one goroutine, and its socket's traffic times the requests. So all that
 * is told here is which socket that is. The streams of gRPC and HTTP/2 share a socket, but each has
 * a goroutine, and lasts for as long as that is inside the library's call of the handler. */
#include <string.h>

#include "record/go/go_process.h"

/* A stream is told once a stack has named its handler, or else once it has lasted so long. */
#define NAMELESS_FOR_MAX (100 * MILLISECOND)

/* The arguments that a frame has saved tell one connection or stream from the next. */
static uint64_t key_of(const struct go_stack *stack, const struct go_frame *frame)
{
    uint64_t key = 0;
    for (size_t i = 0; i < 4; i++)
        key = map_scramble(key) ^ go_stack_argument(stack, frame, i);
    return key | 1;
}

static void tell_connection(struct go_process *process, struct goroutine *goroutine,
                            struct task_socket socket)
{
    struct event *told = &goroutine->story->connection;
    if (told->time && memcmp(&told->note.socket, &socket, sizeof socket) == 0)
        return;
    const nanos at = goroutine->born_at && !told->time ? goroutine->born_at : goroutine->since;
    struct event *event = go_add_note(process, goroutine, TASK_CONNECTION, at);
    event->note.socket = socket;
    *told = *event;
}

static void find_connection(struct go_process *process, struct goroutine *goroutine,
                            const struct go_stack *stack)
{
    struct go_story *story = goroutine->story;
    const struct go_frame *frame = go_stack_find(stack, GO_ROLE_CONNECTION);
    const struct task_socket awaited = story->wait.socket.known_by;
    if (awaited.local_port && !awaited.remote_port)
        map_put(&process->listening_ports, 0, awaited.local_port, 1);
    if (stack->roles & (GO_ROLE_TRANSPORT | GO_ROLE_STREAM))
        return;
    if (!frame) {
        /* Servers of other protocols have the same shape, and show it by reading the socket. */
        if (stack->roles & GO_ROLE_READ &&
            map_get(&process->listening_ports, 0, awaited.local_port))
            tell_connection(process, goroutine, awaited);
        return;
    }
    const uint64_t key = key_of(stack, frame);
    struct go_socket socket;
    if (key != story->connection_key &&
        go_socket_of_frame(&process->reader, stack, frame, &socket)) {
        story->connection_key = key;
        tell_connection(process, goroutine, socket.known_by);
    }
}

/* protoc writes a function _Service_Method_Handler for each method. 0 if there is none. */
static name_id generated_handler(const struct go_process *process, const struct go_stack *stack,
                                 const struct go_frame *frame)
{
    for (size_t i = (size_t)(frame - stack->frames); i-- > 0;) {
        struct go_function function;
        if (stack->frames[i].site.is_method_handler &&
            go_table_function(process->reader.build->table,
                              stack->pcs[i] - 1 - process->reader.bias, &function))
            return names_intern(&process->recording->trace->names, function.name);
    }
    return 0;
}

/* The library may still be reading the request, or be writing the answer already. */
static bool is_in_handler(const struct go_stack *stack, const struct go_frame *frame)
{
    for (const struct go_frame *inner = stack->frames; inner < frame; inner++)
        if (!inner->site.is_plumbing)
            return true;
    return false;
}

void go_requests_tell_stream(struct go_process *process, struct goroutine *goroutine)
{
    struct go_stream *stream = &goroutine->story->stream;
    struct event *event = go_add_note(process, goroutine, TASK_SERVE, stream->began);
    event->stack = stream->stack;
    event->note.label = stream->handler;
    event->note.socket = stream->socket.known_by;
    stream->is_told = true;
}

/* A stream of many messages may stand by design, as a watch does. It counts as a request only once
 * it is over, and only if it was held up for most of its time. */
void go_requests_end(struct go_process *process, struct goroutine *goroutine, nanos at)
{
    struct go_stream *stream = &goroutine->story->stream;
    if (!stream->began)
        return;
    go_requests_see_change(goroutine, at);
    const nanos end = stream->is_workers ? stream->left_at : at;
    const nanos length = end - stream->began;
    const bool is_request = !stream->is_streaming || 2 * stream->held_up > length;
    if (!stream->is_told && is_request && length >= process->recording->lasting)
        go_requests_tell_stream(process, goroutine);
    if (stream->is_told)
        go_add_note(process, goroutine, TASK_SERVED, end);
    *stream = (struct go_stream){0};
}

static void find_stream(struct go_process *process, struct goroutine *goroutine,
                        const struct go_stack *stack, stack_id raw)
{
    struct go_stream *stream = &goroutine->story->stream;
    const struct go_frame *frame =
        stack->roles & GO_ROLE_TRANSPORT ? NULL : go_stack_find(stack, GO_ROLE_STREAM);
    const bool is_workers = stack->roles & GO_ROLE_STREAM_WORKER;
    const uint64_t key = frame && is_workers ? key_of(stack, frame) : 0;
    /* A stack that was cut short lacks the frame, although the goroutine is still inside it. */
    if (stack->roles & GO_ROLE_OUTERMOST && (!frame || key != stream->key))
        go_requests_end(process, goroutine, goroutine->since);
    if (!frame)
        return;
    if (!stream->began) {
        const bool has_own_goroutine = goroutine->born_at && !is_workers;
        *stream = (struct go_stream){has_own_goroutine ? goroutine->born_at : goroutine->since,
                                     .key = key, .is_workers = is_workers};
    }
    stream->left_at = 0;
    stream->is_streaming |= stack->roles & GO_ROLE_STREAMING;
    if (stream->is_told)
        return;
    if (!stream->socket.known_by.descriptor &&
        !go_socket_of_frame(&process->reader, stack, frame, &stream->socket))
        go_socket_among_variables(&process->reader, stack, frame, &stream->socket);
    if (!stream->handler)
        stream->handler = generated_handler(process, stack, frame);
    const bool is_named = is_in_handler(stack, frame);
    if (is_named || !stream->is_named)
        stream->stack = raw;
    stream->is_named |= is_named;
}

void go_requests_see_stack(struct go_process *process, struct goroutine *goroutine,
                           const struct go_stack *stack, stack_id raw)
{
    find_connection(process, goroutine, stack);
    find_stream(process, goroutine, stack, raw);
}

static bool is_held_up(const struct goroutine *goroutine)
{
    const struct go_wait *wait = &goroutine->story->wait;
    return goroutine->state != GO_WAITING || go_wait_is_for_turn(wait) ||
           wait->kind == TASK_WAIT_COLLECTOR;
}

void go_requests_see_change(struct goroutine *goroutine, nanos at)
{
    struct go_stream *stream = &goroutine->story->stream;
    if (!stream->began)
        return;
    if (!stream->left_at)
        stream->left_at = at;
    if (goroutine->is_told && is_held_up(goroutine))
        stream->held_up += at - goroutine->since;
}

void go_requests_see_alive(struct go_process *process, struct goroutine *goroutine)
{
    struct go_story *story = goroutine->story;
    const bool has_just_lasted = goroutine->has_lasted && goroutine->has_stack &&
                                 goroutine->state != GO_READY && !story->is_in_slow_request;
    if (has_just_lasted && go_is_in_request(story)) {
        story->is_in_slow_request = true;
        process->recording->held_up_at = process->recording->now;
    }
    const struct go_stream *stream = &story->stream;
    const bool may_have_left = stream->is_workers && stream->left_at;
    if (!stream->began || stream->is_told || stream->is_streaming || may_have_left)
        return;
    const nanos wanted = stream->is_named ? process->recording->lasting : NAMELESS_FOR_MAX;
    if (process->recording->now - stream->began < wanted)
        return;
    go_requests_tell_stream(process, goroutine);
    story->is_in_slow_request = true;
    process->recording->held_up_at = process->recording->now;
}
