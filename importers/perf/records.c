#include "importers/perf/records.h"

#include <string.h>
#include <sys/mman.h>

#include "importers/bytes.h"

static inline void skip_words(struct reader *reader, uint64_t flags)
{
    for (; flags; flags &= flags - 1)
        skip(reader, sizeof(uint64_t));
}

/* A sample's first fields and the trailer of any other record differ only in these. */
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

__attribute__((always_inline)) static inline void
read_whereabouts(struct reader *reader, uint64_t fields, struct event *event)
{
    *event = (struct event){.tid = TID_UNKNOWN, .pid = TID_UNKNOWN, .cpu = CPU_UNKNOWN};
    if (fields & PERF_SAMPLE_TID) {
        event->pid = TAKE(reader, int32_t);
        event->tid = TAKE(reader, int32_t);
    }
    if (fields & PERF_SAMPLE_TIME)
        event->time = (nanos)(TAKE(reader, uint64_t) & NANOS_MAX);
    skip_words(reader, fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (fields & PERF_SAMPLE_CPU) {
        const uint32_t cpu = (uint32_t)TAKE(reader, uint64_t);
        event->cpu = cpu < CPU_LIMIT ? (uint16_t)cpu : CPU_UNKNOWN;
    }
}

struct event perf_record_trailer(const struct perf_event_attr *attr,
                                 const struct perf_event_header *record)
{
    const uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    const size_t size = sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
    struct reader reader = perf_record_body(record);
    struct event event;
    skip(&reader, (uint64_t)(reader.end - reader.at) - size);
    read_whereabouts(&reader, fields, &event);
    return event;
}

nanos perf_record_time(const struct perf_event_attr *attr, const struct perf_event_header *record)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return perf_record_trailer(attr, record).time;
    struct reader reader = perf_record_body(record);
    struct event event;
    skip_words(&reader, attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
    read_whereabouts(&reader, attr->sample_type, &event);
    return event.time;
}

static bool is_wanted(const struct perf_decoder *decoder, struct space space)
{
    return !decoder->only_descendants || spaces_descends(&decoder->symbols->spaces, space);
}

struct kinship {
    int32_t pid, parent_pid, tid, parent_tid;
};

static struct kinship kinship_of(const struct perf_event_header *record)
{
    struct kinship kin = {0};
    if (record->size >= sizeof *record + sizeof kin)
        memcpy(&kin, record + 1, sizeof kin);
    return kin;
}

void perf_note_fork(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                    const struct perf_event_header *record)
{
    if (record->type != PERF_RECORD_FORK)
        return;
    const struct kinship kin = kinship_of(record);
    if (kin.pid != kin.parent_pid && kin.pid == kin.tid)
        spaces_fork(&decoder->symbols->spaces,
                    (struct space){kin.pid, perf_record_trailer(attr, record).time},
                    kin.parent_pid);
}

static void note_map(struct perf_decoder *decoder, struct space space,
                     const struct perf_event_header *record, struct reader *reader)
{
    struct module_origin origin = {.pid = decoder->live ? space.pid : 0,
                                   .start = TAKE(reader, uint64_t)};
    origin.end = origin.start + TAKE(reader, uint64_t);
    const uint64_t offset = TAKE(reader, uint64_t);
    bool executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        const uint8_t *identity = skip(reader, 24);
        executable = TAKE(reader, uint64_t) & PROT_EXEC;
        if (executable && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            memcpy(origin.build_id, identity + 4, MIN(identity[0], BUILD_ID_BYTES));
        else if (executable) {
            memcpy(&origin.inode, identity + 8, sizeof origin.inode);
            memcpy(&origin.generation, identity + 16, sizeof origin.generation);
        }
    }
    origin.path = (const char *)reader->at;
    origin.traced_at = decoder->traced_at;
    if (!executable || reader->overrun ||
        !memchr(reader->at, '\0', (size_t)(reader->end - reader->at)))
        return;
    const uint8_t *listed =
        decoder->build_id_of ? decoder->build_id_of(decoder->context, origin.path) : NULL;
    if (listed && !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        memcpy(origin.build_id, listed, BUILD_ID_BYTES);
    spaces_map(&decoder->symbols->spaces, space, &origin, offset);
}

void perf_note_mapping(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                       const struct perf_event_header *record)
{
    const bool execs =
        record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!execs && record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
        return;
    struct reader reader = perf_record_body(record);
    const struct space space = {(int32_t)TAKE(&reader, uint64_t),
                                perf_record_trailer(attr, record).time};
    if (space.pid <= 0 || !is_wanted(decoder, space))
        return;
    if (execs)
        spaces_exec(&decoder->symbols->spaces, space);
    else
        note_map(decoder, space, record, &reader);
}

struct sample {
    uint64_t pc, period;
    const uint64_t *chain;
    size_t chain_length;
    const uint8_t *raw;
    uint32_t raw_size;
    struct stack_copy copy;
    uint64_t user_pc; /* from registers that are no use for unwinding */
    uint64_t goroutine;
};

static void skip_counts(struct reader *reader, uint64_t format)
{
    const uint64_t lost = 1U << 4; /* PERF_FORMAT_LOST, which older headers lack */
    const uint64_t count = format & PERF_FORMAT_GROUP ? TAKE(reader, uint64_t) & UINT16_MAX : 1;
    skip_words(reader, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    skip(reader, count * sizeof count * (1U + !!(format & PERF_FORMAT_ID) + !!(format & lost)));
}

static void read_user_state(struct reader *reader, const struct perf_event_attr *attr,
                            uint8_t foreign_pc, struct sample *sample)
{
    const uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? TAKE(reader, uint64_t) : 0;
    uint64_t registers[64] = {0};
    for (uint64_t mask = abi ? attr->sample_regs_user : 0; mask; mask &= mask - 1)
        registers[__builtin_ctzll(mask)] = TAKE(reader, uint64_t);
    const uint64_t size = attr->sample_type & PERF_SAMPLE_STACK_USER ? TAKE(reader, uint64_t) : 0;
    const uint8_t *bytes = skip(reader, size);
    const uint64_t filled = size ? TAKE(reader, uint64_t) : 0;
    sample->goroutine = registers[REGISTER_GOROUTINE];
    const size_t pc = foreign_pc ? foreign_pc - 1U : REGISTER_PC;
    if (foreign_pc || abi != PERF_SAMPLE_REGS_ABI_64)
        sample->user_pc = pc < COUNT_OF(registers) ? registers[pc] : 0;
    else
        sample->copy =
            (struct stack_copy){registers[REGISTER_PC],
                                registers[REGISTER_SP],
                                registers[REGISTER_FP],
                                REGISTER_LINK == REGISTER_FP ? 0 : registers[REGISTER_LINK],
                                bytes,
                                MIN(filled, size)};
}

static bool read_sample(const struct perf_decoder *decoder, const struct perf_event_attr *attr,
                        const struct perf_event_header *record, struct event *event,
                        struct sample *sample)
{
    const uint64_t fields = attr->sample_type;
    struct reader reader = perf_record_body(record);
    skip_words(&reader, fields & PERF_SAMPLE_IDENTIFIER);
    static const struct sample NONE; /* to copy it is several times quicker than to clear one */
    *sample = NONE;
    sample->pc = fields & PERF_SAMPLE_IP ? TAKE(&reader, uint64_t) : 0;
    read_whereabouts(&reader, fields, event);
    sample->period = fields & PERF_SAMPLE_PERIOD ? TAKE(&reader, uint64_t)
                     : attr->freq                ? 1
                                                 : attr->sample_period;
    if (fields & PERF_SAMPLE_READ)
        skip_counts(&reader, attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = TAKE(&reader, uint64_t) & UINT16_MAX;
        sample->chain = (const uint64_t *)skip(&reader, sample->chain_length * sizeof(uint64_t));
    }
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = TAKE(&reader, uint32_t);
        sample->raw = skip(&reader, sample->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t branches = TAKE(&reader, uint64_t) & UINT16_MAX;
        skip_words(&reader, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        const bool counted = attr->branch_sample_type & 1U << 19; /* PERF_SAMPLE_BRANCH_COUNTERS */
        skip(&reader, branches * (sizeof(struct perf_branch_entry) + counted * sizeof(uint64_t)));
    }
    if (fields & PERF_SAMPLE_REGS_USER)
        read_user_state(&reader, attr, decoder->foreign_pc, sample);
    return !reader.overrun;
}

/* The addresses between one marker of context in a chain and the next. */
static const uint64_t *chain_part(const struct sample *sample, uint64_t context, size_t *count)
{
    size_t first = 0;
    while (first < sample->chain_length && sample->chain[first++] != context)
        continue;
    for (*count = 0; first + *count < sample->chain_length && *count < STACK_MAX_DEPTH / 2 &&
                     sample->chain[first + *count] < (uint64_t)PERF_CONTEXT_MAX;)
        ++*count;
    return *count ? sample->chain + first : NULL;
}

static bool has_stack(const struct sample *sample)
{
    return sample->chain_length || sample->copy.pc || sample->user_pc;
}

static stack_id user_stack_of(const struct perf_decoder *decoder, struct space space,
                              const struct sample *sample)
{
    if (sample->copy.pc)
        return symbols_unwind(decoder->symbols, space, &sample->copy);
    size_t count = 0;
    const uint64_t *part = chain_part(sample, (uint64_t)PERF_CONTEXT_USER, &count);
    const uint64_t *cookie =
        !part && decoder->deferred ? chain_part(sample, CONTEXT_USER_DEFERRED, &count) : NULL;
    if (cookie)
        part = deferred_chains_find(decoder->deferred, *cookie, &count);
    if (!part && sample->user_pc)
        return symbols_raw_stack(decoder->symbols, space, &sample->user_pc, 1, false);
    return symbols_raw_stack(decoder->symbols, space, part, count, false);
}

static stack_id stack_of(const struct perf_decoder *decoder, const struct event *event,
                         const struct sample *sample, bool in_kernel)
{
    struct symbols *symbols = decoder->symbols;
    const struct space space = {event->pid, event->time};
    if (!has_stack(sample))
        return in_kernel ? symbols_raw_kernel(symbols, 0, &sample->pc, 1)
                         : symbols_raw_stack(symbols, space, &sample->pc, 1, false);
    size_t count = 0;
    const uint64_t *part = chain_part(sample, (uint64_t)PERF_CONTEXT_KERNEL, &count);
    return symbols_raw_kernel(symbols, user_stack_of(decoder, space, sample), part, count);
}

static bool decode_sample(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                          const struct perf_event_header *record, struct event *event)
{
    struct sample sample;
    if (!read_sample(decoder, attr, record, event, &sample) ||
        !is_wanted(decoder, (struct space){event->pid, event->time}))
        return false;
    const bool in_kernel =
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (attr->type == PERF_TYPE_TRACEPOINT) {
        const int32_t own_tid = event->tid;
        if (!decoder->tracepoints ||
            !tracepoints_decode(decoder->tracepoints, sample.raw, sample.raw_size, event))
            return false;
        if (event->kind == EVENT_SWITCH && own_tid > 0 && own_tid != event->tid)
            decoder->has_switch_ins = false; /* their tids are a container's */
        if (has_stack(&sample) && event->kind != EVENT_RUNTIME)
            event->stack = stack_of(decoder, event, &sample, in_kernel);
        if (own_tid != event->tid ||
            event->pid == 0) /* perf ran in a container, or the thread is all but gone */
            event->pid = TID_UNKNOWN;
        return true;
    }
    const bool at_switch =
        attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    decoder->trace->counters[COUNTER_EVENTS]++;
    /* Page faults and the like do not show where a thread spent its time. */
    if (!at_switch && attr->type == PERF_TYPE_SOFTWARE && attr->config > PERF_COUNT_SW_TASK_CLOCK)
        return false;
    if (attr->type != PERF_TYPE_SOFTWARE)
        decoder->trace->counters[COUNTER_UNTIMED_SAMPLES] = 1;
    event->kind = at_switch ? EVENT_STACK : EVENT_SAMPLE;
    event->weight = (nanos)CLAMP(sample.period, 1, NANOS_MAX >> 24);
    event->sample.goroutine = sample.goroutine;
    event->stack = stack_of(decoder, event, &sample, in_kernel);
    return event->tid > TID_IDLE;
}

static void decode_name(const struct perf_decoder *decoder, const struct perf_event_header *record,
                        struct event event, struct events *out)
{
    struct reader reader = perf_record_body(record);
    const int32_t pid = TAKE(&reader, int32_t);
    const int32_t tid = TAKE(&reader, int32_t);
    const name_id name = names_add(&decoder->trace->names, (const char *)reader.at,
                                   (size_t)(reader.end - reader.at));
    struct event *renaming = events_add(out, EVENT_THREAD, event.time, tid);
    renaming->pid = pid;
    renaming->task.ref.name = name;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        event.kind = EVENT_EXEC;
        event.task.ref.tid = event.task.old_tid = event.tid;
        VEC_PUSH(out, event);
    }
}

static void decode_task(const struct perf_event_header *record, struct event event,
                        struct events *out)
{
    const struct kinship kin = kinship_of(record);
    if (record->type == PERF_RECORD_FORK) {
        event.kind = EVENT_FORK;
        event.task.ref.tid = kin.tid;
        event.task.fork = kin.pid == kin.parent_pid ? FORK_THREAD : FORK_PROCESS;
    } else {
        if (kin.pid == kin.tid)
            events_add(out, EVENT_RELEASE, event.time, kin.tid)->sync.address =
                CHANNEL_CHILDREN(kin.parent_pid);
        event_make_half_switch(&event, false, LEAVING_DEAD);
    }
    VEC_PUSH(out, event);
}

void perf_decode(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                 const struct perf_event_header *record, struct events *out)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        VEC_RESERVE(out, out->count + 1);
        out->count += decode_sample(decoder, attr, record, &out->items[out->count]);
        return;
    }
    struct event event = perf_record_trailer(attr, record);
    const bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (decoder->has_switch_ins && record->type == PERF_RECORD_EXIT && event.time) {
        event.kind = EVENT_EXIT; /* its last switch may yet follow */
        VEC_PUSH(out, event);
    }
    if (!(decoder->tracks_tasks || (decoder->has_switch_ins && is_switch)) || !event.time)
        return;
    decoder->trace->counters[COUNTER_EVENTS]++;
    if (is_switch) {
        event_make_half_switch(&event, !(record->misc & PERF_RECORD_MISC_SWITCH_OUT),
                               record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LEAVING_RUNNABLE
                                                                                  : LEAVING_ASLEEP);
        if (event.tid > TID_IDLE)
            VEC_PUSH(out, event);
    } else if (record->type == PERF_RECORD_COMM) {
        decode_name(decoder, record, event, out);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        decode_task(record, event, out);
    }
}
