/* The tracks are laid end to end, and that line is cut into equal periods. One probe is taken from
 * each, at a place that varies, so that a periodic program is not always seen in one phase. */
#include "explain/totals/probes.h"

/* Each probe costs the reading of a block. With so many, a share is within about 3 points. */
#define PROBES 1024
/* So many slices are read, and added up, in a few milliseconds. */
#define SLICES_READ 32768
/* A switch ends a slice of running, and most lead to one of waiting and one of being woken. */
#define SLICES_A_SWITCH 3

struct probe_reader {
    const struct analysis *analysis;
    slice_visitor *visit;
    void *context;
    double period, length; /* of a probe */
    double passed;         /* the length of the tracks before this one */
    uint64_t next;         /* the first probe that has not been read to its end */
};

/* More than there are, where that is not known. */
static double count_slices(const struct analysis *analysis, enum track_kind kind)
{
    double count = 0;
    if (kind == TRACK_PATH)
        return (double)analysis->trace->counters[COUNTER_SWITCHES] * SLICES_A_SWITCH;
    VEC_EACH (total, &analysis->totals.threads)
        count += kind == TRACK_SAMPLES
                     ? (double)trace_thread(analysis->trace, total->thread)->samples
                     : (double)total->switches * SLICES_A_SWITCH;
    return count;
}

static void read_probe(const struct probe_reader *reader, struct track track, nanos from, nanos to)
{
    struct cursor cursor = CURSOR(reader->analysis->store, track);
    for (const struct slice *slice = from < to ? cursor_seek(&cursor, from) : NULL;
         slice && slice->start < to; slice = cursor_next(&cursor)) {
        struct slice part = *slice;
        part.start = MAX(slice->start, from);
        part.end = MIN(slice->end, to);
        reader->visit(reader->context, track.owner, &part, part.end - part.start);
    }
    cursor_close(&cursor);
}

static void read_track(struct probe_reader *reader, struct track track, nanos start, nanos length)
{
    for (; reader->next < PROBES; reader->next++) {
        const double place = (double)(map_scramble(reader->next + 1) >> 32) / (double)UINT32_MAX;
        const double from = (double)reader->next * reader->period +
                            place * (reader->period - reader->length) - reader->passed;
        const double to = from + reader->length;
        read_probe(reader, track, start + (nanos)CLAMP(from, 0, (double)length),
                   start + (nanos)CLAMP(to, 0, (double)length));
        if (to > (double)length)
            break;
    }
    reader->passed += (double)length;
}

/* Of its life in the window; 0 if the filter rejects it. */
static nanos length_of(const struct analysis *analysis, thread_id id)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    return filter_has_thread(&analysis->filter, id)
               ? nanos_overlap(thread->start, thread->end, analysis->totals.start,
                               analysis->totals.end)
               : 0;
}

static void read_threads(struct probe_reader *reader, enum track_kind kind, double times_longer)
{
    const struct analysis *analysis = reader->analysis;
    VEC_EACH (id, &analysis->program.threads)
        reader->period += (double)length_of(analysis, *id) / PROBES;
    reader->length = reader->period / times_longer;
    VEC_EACH (id, &analysis->program.threads)
        read_track(reader, (struct track){kind, *id},
                   MAX(trace_thread(analysis->trace, *id)->start, analysis->totals.start),
                   length_of(analysis, *id));
}

double probes_scan(const struct analysis *analysis, enum track_kind kind, slice_visitor *visit,
                   void *context)
{
    const nanos window = analysis_detailed_time(analysis);
    const double times_longer = MAX(count_slices(analysis, kind) / SLICES_READ, 1);
    struct probe_reader reader = {analysis, visit, .context = context};
    if (times_longer == 1 && kind == TRACK_PATH) {
        scan_track(analysis, PATH_TRACK, visit, context);
    } else if (times_longer == 1) {
        scan_threads(analysis, EVERYTHING, kind, visit, context);
    } else if (kind == TRACK_PATH) {
        reader.period = (double)window / PROBES;
        reader.length = reader.period / times_longer;
        read_track(&reader, PATH_TRACK, analysis->totals.start, window);
    } else {
        read_threads(&reader, kind, times_longer);
    }
    return times_longer;
}
