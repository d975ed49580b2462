#include "fuzz.h"

#include <unistd.h>

#include "db/query.h"
#include "explain/why/playback.h"
#include "present/open.h"
#include "present/wording/frames.h"
#include "report/report.h"
#include "track/order/sorter.h"

#define VIEWS_A_RUN 4

static struct label scratch(const char *name)
{
    const char *folder = getenv("TMPDIR");
    return label("%s/%s-%d", folder ? folder : ".", name, getpid());
}

const char *fuzz_file(const uint8_t *bytes, size_t size)
{
    static struct label path;
    path = scratch("input");
    FILE *file = mem_check(fopen(path.text, "w"));
    fwrite(bytes, 1, size, file);
    fclose(file);
    return path.text;
}

static void use_stall(struct page *page, const struct analysis *analysis, const struct stall *stall)
{
    struct why why;
    struct thread_set cast = {0};
    struct playback_moments frames = {0};
    struct wait_chain chain;
    struct state_times mixes[16] = {0};
    why_explain(analysis, stall, &why);
    page_add_why(page, analysis, &why);
    playback_threads_of(analysis, &why, &cast);
    playback_of_stall(analysis, &cast, &why, &frames);
    frames_sentence(analysis, &cast, stall->end, &(struct label){0});
    playback_chain(analysis, stall->thread, stall->start, &chain);
    for (size_t link = 0; link < chain.count; link++)
        frames_link(analysis, &chain, link);
    store_state_times(analysis->store, &(struct track){TRACK_THREAD, stall->thread}, 1,
                      (struct columns){analysis->totals.start,
                                       (analysis->totals.end - analysis->totals.start) / 16 + 1,
                                       16},
                      mixes);
    VEC_FREE(&frames.times);
    VEC_FREE(&cast.threads);
    why_free(&why);
}

static void use_exports(FILE *out, const struct analysis *analysis, uint64_t choice)
{
    struct prediction prediction = {0};
    struct query_result result = {0};
    VEC_PUSH(&prediction.curve, (struct point){.cpus = 2});
    if (choice % 4 == 0)
        report_events(out, analysis);
    else if (choice % 4 == 1)
        report_chrome(out, analysis);
    else if (choice % 4 == 2)
        whatif_predict(analysis, &(struct changes){0}, &prediction, &(struct error){0});
    else
        store_query(analysis->store, &analysis->filter, "SELECT * FROM waits", &result,
                    &(struct error){0});
    query_result_free(&result);
    prediction_free(&prediction);
}

static void use_analysis(struct analysis *analysis, uint64_t choice)
{
    FILE *out = mem_check(fopen("/dev/null", "w"));
    struct page page = {.width = 80};
    size_t topics = 1;
    while (topic_at(topics))
        topics++;
    if (choice & 1) {
        analysis->filter.from = analysis->program.start / 2 + analysis->program.end / 2;
        analysis_refilter(analysis, &(struct error){0});
        analysis_complete(analysis);
    }
    page_add_summary(&page, analysis);
    report_json_summary(out, analysis);
    for (size_t i = 0; i < VIEWS_A_RUN; i++)
        page_add_table(&page, topic_at((choice / 8 + i) % topics)->make(analysis, EVERYTHING), 8,
                       0);
    if (analysis->stalls.ranked.count)
        use_stall(&page, analysis, analysis->stalls.ranked.items);
    use_exports(out, analysis, choice / 2);
    page_free(&page);
    fclose(out);
}

void fuzz_use_store(const char *path, uint64_t choice)
{
    struct error error;
    struct analysis analysis = {0};
    struct store *store = store_open(path, &error);
    if (store &&
        analysis_open(&analysis, store, &(struct program_choice){.all = choice >> 32 & 1}, &error))
        use_analysis(&analysis, choice);
    analysis_close(&analysis);
    store_close(store);
}

static bool read_sorted(void *context, struct trace *trace, struct event_sink sink,
                        struct error *error)
{
    const struct ingest_source *source = context;
    struct sorter *sorter = sorter_new(trace, sink);
    const bool done =
        source->read(source->context, trace, sorter_sink(sorter), error) && sorter_finish(sorter);
    sorter_free(sorter);
    return done;
}

void fuzz_use_events(const struct ingest_source *source, uint64_t choice)
{
    const struct ingest_source sorted = {.read = read_sorted, .context = (void *)source};
    const struct label path = scratch("store");
    if (ingest_save(&sorted, path.text, DRAFT_REPLACING, &(struct error){0}))
        fuzz_use_store(path.text, choice);
}

struct file {
    const struct importer *importer;
    struct input input;
};

static bool read_file(void *context, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    struct file *file = context;
    return file->importer->read(&file->input, trace, sink, error);
}

void fuzz_use_importer(const struct importer *importer, const uint8_t *bytes, size_t size)
{
    struct file file = {.importer = importer};
    if (input_open(&file.input, fuzz_file(bytes, size), &(struct error){0}) &&
        importer->recognise(&file.input))
        fuzz_use_events(&(struct ingest_source){.read = read_file, .context = &file},
                        map_hash(bytes, size));
    input_close(&file.input);
}
