#include "db/job_codec.h"

#include "base/invariant.h"
#include "base/varint.h"

#define FIRST_CODEC 1
#define FIRST_CODEC_CALLS_MAX 8

/* No job's own numbers take more than this, and nor do a segment's. A damaged one is refused only
 * once it has been read, so a block that is being read has this much room behind it. */
#define RECORD_MAX_BYTES ((size_t)13 * VARINT_MAX_BYTES)

/* A segment's first number has its kind, these bits, and above them its wait in the network. */
#define KIND_BITS 0x07
#define HANDSHAKE_BIT 0x08
#define INFERRED_BIT 0x10
#define WAIT_SHIFT 5

static bool is_in_job(const struct segment *segment, const struct job *job)
{
    return job->start <= segment->start && segment->start < segment->end &&
           segment->end <= job->end && segment->total_time >= 0 &&
           segment->total_time <= segment->end - segment->start;
}

static bool has_times_in_order(const struct job *job)
{
    return job->start >= 0 && job->start <= job->taken && job->taken <= job->end &&
           job->end <= NANOS_MAX;
}

static void put_numbers(struct job_bytes *bytes, const uint64_t *numbers, size_t count)
{
    VEC_RESERVE(bytes, bytes->count + RECORD_MAX_BYTES);
    uint8_t *at = bytes->items + bytes->count;
    for (size_t i = 0; i < count; i++)
        at = varint_put(at, numbers[i]);
    bytes->count = (size_t)(at - bytes->items);
}

static void pack_segments(const struct job *job, struct segment_list list, struct job_bytes *bytes)
{
    VEC_EACH (segment, &list) {
        INVARIANT(is_in_job(segment, job));
        const uint64_t head = segment->kind | (segment->inferred ? INFERRED_BIT : 0) |
                              (segment->is_handshake ? HANDSHAKE_BIT : 0);
        const uint64_t common[] = {
            head | (uint64_t)segment->wait << WAIT_SHIFT, (uint64_t)(segment->start - job->start),
            (uint64_t)(job->end - segment->end), segment->thread ^ job->thread};
        const uint64_t of_peer[] = {segment->peer, segment->answerer, segment->stack,
                                    segment->count, (uint64_t)segment->total_time};
        put_numbers(bytes, common, COUNT_OF(common));
        if (segment->kind != SEGMENT_WORK)
            put_numbers(bytes, of_peer, COUNT_OF(of_peer));
    }
}

void job_codec_pack(const struct job *job, nanos last_end, struct job_bytes *bytes)
{
    INVARIANT(has_times_in_order(job));
    const uint64_t numbers[] = {varint_fold(job->end - last_end),
                                (uint64_t)(job->end - job->start),
                                (uint64_t)(job->taken - job->start),
                                varint_fold(job->number),
                                job->thread,
                                job->first_thread ^ job->thread,
                                job->service,
                                job->name,
                                job->flags,
                                job->work.count + job->calls.count + job->limits.count +
                                    job->network.count + job->tasks.count};
    put_numbers(bytes, numbers, COUNT_OF(numbers));
    pack_segments(job, job->work, bytes);
    pack_segments(job, job->calls, bytes);
    pack_segments(job, job->limits, bytes);
    pack_segments(job, job->network, bytes);
    pack_segments(job, job->tasks, bytes);
}

bool job_codec_load(struct job_unpacker *unpacker, int64_t codec, const void *bytes, size_t size)
{
    if (codec != JOB_CODEC && codec != FIRST_CODEC)
        return false;
    VEC_RESERVE(&unpacker->bytes, size + RECORD_MAX_BYTES);
    memcpy(unpacker->bytes.items, bytes, size);
    memset(unpacker->bytes.items + size, 0, RECORD_MAX_BYTES);
    unpacker->bytes.count = size;
    unpacker->read = 0;
    unpacker->codec = codec;
    return true;
}

/* The bytes that are left of a block. */
struct source {
    const uint8_t *at, *end;
    const struct trace *trace;
};

/* Sums wrap round rather than overflow, and the checks of order then refuse them. */
static nanos after(nanos time, uint64_t step)
{
    return (nanos)((uint64_t)time + step);
}

static void unpack_times(struct source *source, struct job *job)
{
    job->end = after(job->end, (uint64_t)varint_unfold(varint_get(&source->at)));
    job->start = after(job->end, -varint_get(&source->at));
    job->taken = after(job->start, varint_get(&source->at));
}

static bool unpack_ids(struct source *source, struct job *job)
{
    const struct trace *trace = source->trace;
    job->number = varint_unfold(varint_get(&source->at));
    job->thread = (thread_id)varint_get_short(&source->at);
    job->first_thread = (thread_id)varint_get_short(&source->at) ^ job->thread;
    job->service = (endpoint_id)varint_get_short(&source->at);
    job->name = (stack_id)varint_get_short(&source->at);
    job->flags = (uint8_t)varint_get_short(&source->at);
    return job->service < trace->endpoints.count && job->name <= trace->stacks.frames.count &&
           MAX(job->thread, job->first_thread) < trace_thread_limit(trace);
}

static bool has_known_ids(const struct trace *trace, const struct segment *segment)
{
    return segment->peer < trace->endpoints.count && segment->stack <= trace->stacks.frames.count &&
           MAX(segment->thread, segment->answerer) < trace_thread_limit(trace);
}

static bool unpack_segment(struct source *source, const struct job *job, struct segment *segment)
{
    const uint64_t head = varint_get_short(&source->at);
    *segment = (struct segment){.kind = (enum segment_kind)(head & KIND_BITS),
                                .wait = (enum network_wait)(head >> WAIT_SHIFT),
                                .inferred = head & INFERRED_BIT,
                                .is_handshake = head & HANDSHAKE_BIT};
    const bool has_known_wait = head >> WAIT_SHIFT < NETWORK_WAIT_COUNT &&
                                (segment->kind == SEGMENT_NETWORK) == (segment->wait != 0);
    segment->start = after(job->start, varint_get(&source->at));
    segment->end = after(job->end, -varint_get(&source->at));
    segment->thread = (thread_id)varint_get_short(&source->at) ^ job->thread;
    if (segment->kind != SEGMENT_WORK) {
        segment->peer = (endpoint_id)varint_get_short(&source->at);
        segment->answerer = (thread_id)varint_get_short(&source->at);
        segment->stack = (stack_id)varint_get(&source->at);
        segment->count = (uint32_t)varint_get_short(&source->at);
        segment->total_time = (nanos)varint_get_short(&source->at);
    }
    return segment->kind < SEGMENT_KIND_COUNT && has_known_wait && is_in_job(segment, job) &&
           has_known_ids(source->trace, segment);
}

static bool may_follow(const struct segment *earlier, const struct segment *later)
{
    const bool is_same_work = later->kind == SEGMENT_WORK && earlier->thread == later->thread;
    return segment_compare(earlier, later) <= 0 && (!is_same_work || earlier->end <= later->start);
}

static bool unpack(struct source *source, struct job *job, struct segments *segments)
{
    unpack_times(source, job);
    if (!unpack_ids(source, job) || !has_times_in_order(job))
        return false;
    const uint64_t count = varint_get_short(&source->at);
    if (count > SEGMENTS_MAX)
        return false;
    VEC_RESERVE(segments, count);
    for (; segments->count < count; segments->count++) {
        struct segment *segment = &segments->items[segments->count];
        if (source->at >= source->end || !unpack_segment(source, job, segment))
            return false;
        if (segments->count && !may_follow(segment - 1, segment))
            return false;
    }
    job_borrow_segments(job, segments);
    return true;
}

static bool unpack_first_codec_call(struct source *source, const struct job *job,
                                    struct segments *segments)
{
    struct segment call = {.kind = SEGMENT_CALL};
    call.start = after(job->start, varint_get(&source->at));
    call.end = after(call.start, varint_get(&source->at));
    call.peer = (endpoint_id)varint_get(&source->at);
    call.thread = (thread_id)varint_get(&source->at);
    call.answerer = (thread_id)varint_get(&source->at);
    call.stack = (stack_id)varint_get(&source->at);
    call.inferred = varint_get(&source->at);
    VEC_PUSH(segments, call);
    return has_known_ids(source->trace, &call);
}

/* The first codec has only the first and the last stretch of a request's work, and a few calls. */
static bool unpack_first_codec(struct source *source, struct job *job, struct segments *segments)
{
    unpack_times(source, job);
    const nanos first_work_end = after(job->end, -varint_get(&source->at));
    const nanos last_work_start =
        after(job->taken, (uint64_t)varint_unfold(varint_get(&source->at)));
    if (!unpack_ids(source, job) || !has_times_in_order(job))
        return false;
    const uint64_t calls = varint_get(&source->at);
    if (calls > FIRST_CODEC_CALLS_MAX)
        return false;
    for (uint64_t i = 0; i < calls; i++)
        if (source->at >= source->end || !unpack_first_codec_call(source, job, segments))
            return false;
    if (job->kind == JOB_REQUEST) {
        segments_add(segments,
                     &(struct segment){job->taken, first_work_end, .thread = job->first_thread});
        segments_add(segments, &(struct segment){last_work_start, job->end, .thread = job->thread});
    }
    job_take_segments(job, segments);
    return true;
}

bool job_codec_unpack(struct job_unpacker *unpacker, const struct trace *trace, struct job *job)
{
    const uint8_t *bytes = unpacker->bytes.items;
    struct source source = {bytes + unpacker->read, bytes + unpacker->bytes.count, trace};
    unpacker->segments.count = 0;
    const bool is_sound = unpacker->codec == JOB_CODEC
                              ? unpack(&source, job, &unpacker->segments)
                              : unpack_first_codec(&source, job, &unpacker->segments);
    const bool is_whole = is_sound && source.at <= source.end;
    unpacker->read = is_whole ? (size_t)(source.at - bytes) : unpacker->bytes.count;
    return is_whole;
}

void job_codec_free(struct job_unpacker *unpacker)
{
    VEC_FREE(&unpacker->bytes);
    VEC_FREE(&unpacker->segments);
}
