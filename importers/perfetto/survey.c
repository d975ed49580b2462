#include "importers/perfetto/survey.h"

#include <errno.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/progress.h"
#include "importers/perfetto/bundle_head.h"
#include "importers/perfetto/numbers.h"
#include "importers/perfetto/packets.h"

#define SMALL_BUNDLE_BYTES 4096
#define JOINED_BYTES 16384
#define STREAMS_MAX UINT16_MAX

struct sequence {
    uint32_t drops; /* how often its packets were found to have been dropped */
    uint32_t symbol_table;
};

struct surveyor {
    struct survey *survey;
    int64_t *counters;
    VEC(struct sequence) sequences;
    struct map sequence_by_id;
    struct map stream_by_cpu;      /* within a sequence's id */
    const struct packet *packets;  /* in hand */
    VEC(struct bundle_head) heads; /* of those */
    uint32_t symbol_tables;
    uint32_t last_stream; /* 1 + the place of the one that had the last bundle */
    bool has_final_stats; /* after that bundle */
    bool was_overwritten;
    uint64_t lost_at_start, lost_at_end;
    uint64_t clock; /* of the events */
    bool has_offset;
    nanos ahead_of_boot[SNAPSHOT_CLOCK_LIMIT]; /* by how much each clock is; 0 if unknown */
};

static void take_descriptors(struct survey *survey, struct wire_bytes bundle)
{
    struct wire_message message = wire_open(bundle);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == BUNDLE_DESCRIPTOR)
            schemas_add_descriptor(&survey->schemas, field.bytes);
}

/* One offset serves the whole trace, so that every length is as the kernel measured it. */
static void note_clock(struct surveyor *surveyor, const struct bundle_head *head)
{
    surveyor->clock = head->clock ? head->clock : surveyor->clock;
    if (head->own_time && head->boot_time && !surveyor->has_offset) {
        surveyor->survey->clock_offset = head->boot_time - head->own_time;
        surveyor->has_offset = true;
    }
}

static struct piece *last_piece_of(const struct survey *survey, const struct stream *stream)
{
    return stream->last_piece ? &survey->pieces.items[stream->last_piece - 1] : NULL;
}

static bool spool_joined(struct survey *survey, struct stream *stream, struct error *error)
{
    const size_t size = stream->joined.count;
    if (!size)
        return true;
    struct piece *piece = last_piece_of(survey, stream);
    piece->is_spooled = true;
    piece->offset = survey->spool.size;
    piece->size = (uint32_t)size;
    const bool done = spool_append(&survey->spool, stream->joined.items, size, error);
    stream->joined.count = 0;
    if (size > 2 * JOINED_BYTES)
        VEC_FREE(&stream->joined);
    return done;
}

static void begin_piece(struct survey *survey, struct stream *stream,
                        const struct bundle_head *head, uint32_t symbol_table)
{
    struct piece *last = last_piece_of(survey, stream);
    const nanos time = last ? MAX(head->first, last->time) : head->first;
    if (!last) {
        stream->first = time;
        stream->tells_start = head->tells_previous_end;
        stream->known_from = stream->follows_loss ? time : MIN(head->previous_end, time);
    } else if (stream->follows_loss) {
        last->lost_until = time;
    }
    stream->follows_loss = false;
    VEC_PUSH(&survey->pieces, (struct piece){time, .order = (uint32_t)survey->pieces.count,
                                             .symbol_table = symbol_table,
                                             .stream = (uint16_t)(stream - survey->streams.items)});
    stream->last_piece = (uint32_t)survey->pieces.count;
}

static bool place_bundle(struct survey *survey, struct stream *stream, const struct packet *packet,
                         const struct bundle_head *head, uint32_t symbol_table, struct error *error)
{
    const struct wire_bytes bundle = packet->bundle;
    const bool stays = packet->offset != NOT_IN_PLACE && bundle.size >= SMALL_BUNDLE_BYTES;
    const bool continues = stream->joined.count && !stays && !stream->follows_loss &&
                           last_piece_of(survey, stream)->symbol_table == symbol_table;
    if (!continues) {
        if (!spool_joined(survey, stream, error))
            return false;
        begin_piece(survey, stream, head, symbol_table);
    }
    if (!stays) {
        buffer_add(&stream->joined, bundle.at, bundle.size);
        return stream->joined.count < JOINED_BYTES || spool_joined(survey, stream, error);
    }
    struct piece *piece = last_piece_of(survey, stream);
    piece->offset = packet->offset + (uint64_t)(bundle.at - packet->bytes.at);
    piece->size = (uint32_t)bundle.size;
    return true;
}

static enum packets_outcome take_bundle(struct surveyor *surveyor, const struct packet *packet,
                                        const struct sequence *sequence, struct error *error)
{
    struct survey *survey = surveyor->survey;
    const struct bundle_head head = surveyor->heads.items[packet - surveyor->packets];
    if (head.is_damaged || survey->streams.count == STREAMS_MAX)
        return PACKETS_DAMAGED;
    note_clock(surveyor, &head);
    if (head.has_descriptors)
        take_descriptors(survey, packet->bundle);
    struct stream *stream =
        MAP_ITEM(&surveyor->stream_by_cpu, packet->sequence, head.cpu, &survey->streams,
                 (struct stream){(uint16_t)head.cpu, .drops_seen = sequence->drops});
    /* A packet that was dropped may have been any CPU's. */
    stream->follows_loss |= head.follows_loss || stream->drops_seen != sequence->drops;
    stream->drops_seen = sequence->drops;
    if (!head.has_events)
        return PACKETS_SOUND;
    const uint32_t number = (uint32_t)(stream - survey->streams.items) + 1;
    if (number != surveyor->last_stream)
        survey->cut_from = head.first;
    surveyor->last_stream = number;
    surveyor->has_final_stats = false;
    return place_bundle(survey, stream, packet, &head, sequence->symbol_table, error)
               ? PACKETS_SOUND
               : PACKETS_FAILED;
}

static void take_symbols(struct survey *survey, struct wire_bytes interned, uint32_t table)
{
    struct wire_message message = wire_open(interned);
    struct wire_field field;
    while (wire_next(&message, &field)) {
        if (field.number != INTERNED_KERNEL_SYMBOL)
            continue;
        const name_id name =
            wire_name(&survey->symbol_names, wire_find(field.bytes, INTERNED_TEXT).bytes);
        if (name)
            map_put(&survey->symbols, table, wire_find(field.bytes, INTERNED_ID).value, name);
    }
}

/* The first snapshot that has a clock is kept, if it has the time since boot too. */
static void take_clocks(struct surveyor *surveyor, struct wire_bytes snapshot)
{
    struct wire_message message = wire_open(snapshot);
    struct wire_field field;
    nanos times[SNAPSHOT_CLOCK_LIMIT] = {0};
    while (wire_next(&message, &field)) {
        const uint64_t id = wire_find(field.bytes, SNAPSHOT_CLOCK_ID).value;
        if (field.number == SNAPSHOT_CLOCK && id < SNAPSHOT_CLOCK_LIMIT)
            times[id] = wire_time(wire_find(field.bytes, SNAPSHOT_CLOCK_TIME).value);
    }
    for (size_t id = 0; id < SNAPSHOT_CLOCK_LIMIT; id++)
        if (times[id] && times[SNAPSHOT_BOOT] && !surveyor->ahead_of_boot[id])
            surveyor->ahead_of_boot[id] = times[id] - times[SNAPSHOT_BOOT];
}

static void note_cpus(const struct surveyor *surveyor, uint64_t cpus)
{
    int64_t *known = &surveyor->counters[COUNTER_HEADER_CPUS];
    *known = MAX(*known, (int64_t)MIN(cpus, CPU_LIMIT));
}

/* The kernel's counts of lost events, as they were at the start, or else at a flush or the end. */
static void take_ftrace_stats(struct surveyor *surveyor, struct wire_bytes stats)
{
    struct wire_message message = wire_open(stats);
    struct wire_field field;
    uint64_t cpus = 0;
    uint64_t lost = 0;
    while (wire_next(&message, &field)) {
        if (field.number != FTRACE_STATS_CPU)
            continue;
        cpus++;
        lost += (uint32_t)wire_find(field.bytes, CPU_STATS_OVERRUN).value;
        lost += (uint32_t)wire_find(field.bytes, CPU_STATS_DROPPED).value;
    }
    note_cpus(surveyor, cpus);
    if (wire_find(stats, FTRACE_STATS_PHASE).value == FTRACE_STATS_AT_START) {
        surveyor->lost_at_start = lost;
    } else {
        surveyor->lost_at_end = lost;
        surveyor->has_final_stats = true;
    }
}

static void take_trace_stats(struct surveyor *surveyor, struct wire_bytes stats)
{
    struct wire_message message = wire_open(stats);
    struct wire_field field;
    while (wire_next(&message, &field))
        if (field.number == TRACE_STATS_BUFFER)
            surveyor->was_overwritten |= wire_find(field.bytes, BUFFER_STATS_OVERWRITTEN).value > 0;
}

static void take_system(struct surveyor *surveyor, struct wire_bytes system)
{
    struct survey *survey = surveyor->survey;
    const name_id machine =
        wire_name(&survey->symbol_names,
                  wire_find(wire_find(system, SYSTEM_UNAME).bytes, UNAME_MACHINE).bytes);
    note_cpus(surveyor, wire_find(system, SYSTEM_CPUS).value);
    if (machine) {
        survey->knows_abi = true;
        survey->abi = kernel_abi_of_machine(names_text(&survey->symbol_names, machine));
    }
}

static enum packets_outcome take_packet(struct surveyor *surveyor, const struct packet *packet,
                                        struct error *error)
{
    if (packet->is_of_other_machine) {
        surveyor->counters[COUNTER_OTHER_MACHINES] |= packet->bundle.at != NULL;
        return PACKETS_SOUND;
    }
    if (packet->tree.at)
        process_tree_add(&surveyor->survey->tree, packet->tree, packet->time);
    if (packet->clocks.at)
        take_clocks(surveyor, packet->clocks);
    if (packet->ftrace_stats.at)
        take_ftrace_stats(surveyor, packet->ftrace_stats);
    if (packet->trace_stats.at)
        take_trace_stats(surveyor, packet->trace_stats);
    if (packet->system.at)
        take_system(surveyor, packet->system);
    struct sequence *sequence =
        MAP_ITEM(&surveyor->sequence_by_id, 0, packet->sequence, &surveyor->sequences,
                 (struct sequence){.symbol_table = ++surveyor->symbol_tables});
    sequence->drops += packet->follows_drop;
    if (packet->forgets_interned || packet->follows_drop)
        sequence->symbol_table = ++surveyor->symbol_tables;
    if (packet->interned.at)
        take_symbols(surveyor->survey, packet->interned, sequence->symbol_table);
    return packet->bundle.at ? take_bundle(surveyor, packet, sequence, error) : PACKETS_SOUND;
}

static void read_head(void *context, size_t item, size_t worker)
{
    (void)worker;
    const struct surveyor *surveyor = context;
    surveyor->heads.items[item] = bundle_head_of(surveyor->packets[item].bundle);
}

/* Stepping over the events is most of the survey, so all CPUs share that. */
static enum packets_outcome take_packets(void *receiver, const struct packet *packets, size_t count,
                                         struct error *error)
{
    struct surveyor *surveyor = receiver;
    surveyor->packets = packets;
    VEC_RESERVE(&surveyor->heads, count);
    parallel_run(NULL, count, read_head, surveyor);
    enum packets_outcome outcome = progress_check(error) ? PACKETS_SOUND : PACKETS_FAILED;
    for (size_t i = 0; i < count && outcome == PACKETS_SOUND; i++)
        outcome = take_packet(surveyor, &packets[i], error);
    return outcome;
}

static int by_time(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool finish_streams(const struct surveyor *surveyor, bool is_cut, struct error *error)
{
    struct survey *survey = surveyor->survey;
    VEC_EACH (stream, &survey->streams) {
        if (!spool_joined(survey, stream, error))
            return false;
        VEC_FREE(&stream->joined);
        if (surveyor->was_overwritten && !stream->tells_start)
            stream->known_from = stream->first;
        if (is_cut && !surveyor->has_final_stats && stream->last_piece)
            last_piece_of(survey, stream)->lost_until = PERFETTO_TIME_MAX;
    }
    VEC_SORT(&survey->pieces, by_time);
    return true;
}

static void finish_figures(const struct surveyor *surveyor)
{
    if (!surveyor->has_offset && surveyor->clock == BUNDLE_CLOCK_IS_RAW)
        surveyor->survey->clock_offset = -surveyor->ahead_of_boot[SNAPSHOT_RAW];
    surveyor->counters[COUNTER_WALL_CLOCK] = MAX(surveyor->ahead_of_boot[SNAPSHOT_REAL], 0);
    surveyor->counters[COUNTER_LOST_EVENTS] =
        (int64_t)(surveyor->lost_at_end - MIN(surveyor->lost_at_start, surveyor->lost_at_end));
}

bool survey_take(struct survey *survey, struct input *input, struct trace *trace,
                 struct error *error)
{
    struct surveyor surveyor = {survey, .counters = trace->counters};
    *survey = (struct survey){.spool = NO_SPOOL};
    process_tree_init(&survey->tree, &trace->names);
    schemas_init(&survey->schemas);
    const enum packets_outcome outcome =
        packets_read(input, (struct packet_sink){take_packets, &surveyor}, error);
    const bool is_cut = outcome == PACKETS_DAMAGED || input->cut;
    const bool done = outcome != PACKETS_FAILED && finish_streams(&surveyor, is_cut, error);
    trace->counters[COUNTER_CUT_SHORT] = is_cut ? CUT_BY_FAULT : CUT_NOT;
    finish_figures(&surveyor);
    VEC_FREE(&surveyor.heads);
    VEC_FREE(&surveyor.sequences);
    map_free(&surveyor.sequence_by_id);
    map_free(&surveyor.stream_by_cpu);
    return done;
}

bool survey_load(const struct survey *survey, const struct input *input, const struct piece *piece,
                 void *bytes, struct error *error)
{
    const ssize_t count = pread(piece->is_spooled ? survey->spool.fd : input->fd, bytes,
                                piece->size, (off_t)piece->offset);
    return count == (ssize_t)piece->size ||
           FAIL(error, "cannot read it: %s",
                count < 0 ? strerror(errno) : "it changed meanwhile; try again");
}

void survey_free(struct survey *survey)
{
    VEC_EACH (stream, &survey->streams)
        VEC_FREE(&stream->joined);
    VEC_FREE(&survey->streams);
    VEC_FREE(&survey->pieces);
    if (survey->spool.fd >= 0)
        close(survey->spool.fd);
    process_tree_free(&survey->tree);
    schemas_free(&survey->schemas);
    names_free(&survey->symbol_names);
    map_free(&survey->symbols);
}
