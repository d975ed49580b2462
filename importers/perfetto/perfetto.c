/* Perfetto's protobuf traces. After the survey, pieces are read in order of time, decoded on all
 * CPUs, and merged. */
#include "base/ordered_work.h"
#include "base/progress.h"
#include "importers/importer.h"
#include "importers/perfetto/bundles.h"
#include "importers/perfetto/merge.h"
#include "importers/perfetto/packets.h"

#define BATCH_BYTES ((size_t)1 << 16)
/* The dialect is learnt from this much of the start. */
#define DIALECT_BYTES ((size_t)1 << 18)

/* Consecutive pieces, and what was made of them. */
struct batch {
    const struct piece *pieces;
    size_t count;
    struct buffer bytes;
    struct events events;
    VEC(size_t) ends; /* of each piece's events */
    struct bundle_decoder decoder;
    struct id_map names; /* from the decoder's to the trace's */
};

struct reader {
    struct input *input;
    struct trace *trace;
    struct error *error;
    bool failed;
    struct survey survey;
    size_t pieces_read;
    struct merge *merge;
    struct batch batches[ORDERED_WORK_SLOTS_MAX];
};

static bool recognise(const struct input *input)
{
    return packets_recognise(&input->head);
}

static bool load_batch(const struct reader *reader, struct batch *batch, size_t wanted_bytes)
{
    const struct survey *survey = &reader->survey;
    struct buffer *bytes = &batch->bytes;
    batch->pieces = survey->pieces.items + reader->pieces_read;
    bytes->count = batch->count = 0;
    while (reader->pieces_read + batch->count < survey->pieces.count &&
           bytes->count < wanted_bytes) {
        const struct piece *piece = &batch->pieces[batch->count++];
        VEC_RESERVE(bytes, bytes->count + piece->size);
        if (!survey_load(survey, reader->input, piece, bytes->items + bytes->count, reader->error))
            return false;
        bytes->count += piece->size;
    }
    return true;
}

static void decode_batch(struct batch *batch)
{
    const char *bytes = batch->bytes.items;
    batch->events.count = batch->ends.count = 0;
    for (const struct piece *piece = batch->pieces; piece < batch->pieces + batch->count; piece++) {
        bundle_decode(&batch->decoder, piece, bytes, &batch->events);
        VEC_PUSH(&batch->ends, batch->events.count);
        bytes += piece->size;
    }
}

static void batch_free(struct batch *batch)
{
    bundle_decoder_free(&batch->decoder);
    VEC_FREE(&batch->bytes);
    VEC_FREE(&batch->events);
    VEC_FREE(&batch->ends);
    VEC_FREE(&batch->names);
}

/* The idle task never sleeps, so a kernel that says it does has shifted its states. */
static bool has_shifted_states(const struct batch *batch)
{
    size_t idle_switches = 0;
    size_t idle_sleeps = 0;
    const struct event *last = NULL;
    VEC_EACH (event, &batch->events) {
        if (event->kind != EVENT_SWITCH)
            continue;
        const bool follows_idle =
            last && last->cpu == event->cpu && last->sched_switch.next.tid == TID_IDLE;
        const bool leaves_idle = event->sched_switch.prev_is_untold
                                     ? follows_idle
                                     : event->sched_switch.prev.tid == TID_IDLE;
        idle_switches += leaves_idle;
        idle_sleeps += leaves_idle && event->sched_switch.leaving == LEAVING_ASLEEP;
        last = event;
    }
    return idle_sleeps && idle_sleeps == idle_switches;
}

static bool learn_dialect(struct reader *reader, struct bundle_dialect *dialect)
{
    struct abi_votes votes = {0};
    struct batch *batch = mem_alloc(1, sizeof *batch);
    bundle_decoder_init(&batch->decoder, &reader->survey, (struct bundle_dialect){0}, &votes);
    const bool done = load_batch(reader, batch, DIALECT_BYTES);
    if (done)
        decode_batch(batch);
    dialect->abi = reader->survey.knows_abi ? reader->survey.abi : abi_winner(&votes);
    dialect->shifted_states = has_shifted_states(batch);
    batch_free(batch);
    free(batch);
    return done;
}

static bool fill(void *context, size_t slot)
{
    struct reader *reader = context;
    struct batch *batch = &reader->batches[slot];
    progress_step("Decoding", reader->pieces_read, reader->survey.pieces.count);
    reader->failed = !progress_check(reader->error) || !load_batch(reader, batch, BATCH_BYTES);
    reader->pieces_read += batch->count;
    return batch->count && !reader->failed;
}

static void work(void *context, size_t slot)
{
    decode_batch(&((struct reader *)context)->batches[slot]);
}

static bool take(void *context, size_t slot)
{
    struct reader *reader = context;
    struct batch *batch = &reader->batches[slot];
    id_map_follow_names(&batch->names, &batch->decoder.names, &reader->trace->names);
    for (size_t i = 0, start = 0; i < batch->count; start = batch->ends.items[i++])
        if (!merge_add(reader->merge, &batch->pieces[i], batch->events.items + start,
                       batch->ends.items[i] - start, &batch->names))
            return false;
    return true;
}

static bool read_pieces(struct reader *reader, struct event_sink sink)
{
    int64_t *counters = reader->trace->counters;
    const size_t slots = parallel_width() > 1 ? parallel_width() + 1 : 1;
    struct bundle_dialect dialect;
    if (!learn_dialect(reader, &dialect))
        return false;
    counters[COUNTER_UNKNOWN_ABI] = dialect.abi == ABI_UNKNOWN;
    reader->merge = merge_new(&reader->survey, sink);
    for (size_t slot = 0; slot < slots; slot++)
        bundle_decoder_init(&reader->batches[slot].decoder, &reader->survey, dialect, NULL);
    ordered_work_run(&(struct ordered_work_steps){fill, work, take}, reader, slots);
    const bool done = !reader->failed && merge_finish(reader->merge);
    for (struct batch *batch = reader->batches; batch < reader->batches + slots; batch++) {
        counters[COUNTER_EVENTS] += (int64_t)batch->decoder.events;
        counters[COUNTER_UNREADABLE_EVENTS] += (int64_t)batch->decoder.unreadable;
        batch_free(batch);
    }
    merge_free(reader->merge);
    return done;
}

static bool explain_no_events(const struct trace *trace, struct error *error)
{
    if (trace->counters[COUNTER_CUT_SHORT])
        return FAIL(error, "it is a Perfetto trace that is cut short or damaged before any "
                           "scheduler event; copy it again");
    return FAIL(error,
                "it is a Perfetto trace with no ftrace events%s; record with the data source "
                "linux.ftrace, and its events sched/sched_switch and sched/sched_waking",
                trace->counters[COUNTER_OTHER_MACHINES] ? " of the machine that saved it" : "");
}

static bool read_perfetto(struct input *input, struct trace *trace, struct event_sink sink,
                          struct error *error)
{
    struct reader *reader = mem_alloc(1, sizeof *reader);
    reader->input = input;
    reader->trace = trace;
    reader->error = error;
    trace->format = names_intern(&trace->names, FORMAT_PERFETTO);
    const bool done =
        survey_take(&reader->survey, input, trace, error) &&
        (reader->survey.pieces.count ? read_pieces(reader, sink) : explain_no_events(trace, error));
    survey_free(&reader->survey);
    free(reader);
    return done;
}

const struct importer PERFETTO_IMPORTER = {recognise, read_perfetto, .states_facts = false};
