#include "present/wording/titles.h"

#include <string.h>

#include "base/text.h"
#include "explain/sites/roles.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"

/* The count of the titles themselves is kept under this key. */
#define ALL_TITLES 0

/* "" unless the thread is the main one of its process, and others have its name. */
static const char *title_of(const struct analysis *analysis, thread_id id)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const bool is_main = trace_process(analysis->trace, thread->process)->main == id;
    return is_main && analysis->namesakes[thread->name] ? words_command(analysis, thread->process)
                                                        : "";
}

static void count_one(struct map *counts, uint32_t scope, uint64_t key)
{
    map_put(counts, scope, key, map_get(counts, scope, key) + 1);
}

static void count_title(struct map *counts, uint32_t scope, const char *title)
{
    if (*title)
        count_one(counts, scope, ALL_TITLES);
    for (size_t length = 0; *(title += length + strspn(title + length, " "));) {
        length = strcspn(title, " ");
        count_one(counts, scope, map_hash(title, length));
    }
}

void title_words_count(struct title_words *words, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    VEC_EACH (thread, &analysis->program.threads) {
        const name_id name = trace_thread(trace, *thread)->name;
        const char *title = title_of(analysis, *thread);
        words->tells_any_apart |= *title && map_get(&words->by_name, name, ALL_TITLES);
        words->tells_any_apart |= analysis->namesakes[name] && roles_of(analysis, *thread);
        count_title(&words->by_name, name, title);
    }
    /* A child has its parent's title until it gives itself one. */
    const name_id inherited = trace_process(trace, analysis->program.key.process)->arguments;
    VEC_EACH (title, &trace->titles.all)
        if (title->text != inherited)
            count_title(&words->by_process, title->process, names_text(&trace->names, title->text));
}

/* Leaves out the words that at least `common` of the titles have. It also leaves out those that
 * came and went, such as "idle", since a name stands beside all of a thread's time. */
static struct label rare_words(const struct title_words *words, const struct thread *thread,
                               const char *title, uint32_t common)
{
    const uint32_t own_titles = map_get(&words->by_process, thread->process, ALL_TITLES);
    struct label kept = {0};
    for (size_t length = 0; *(title += length + strspn(title + length, " "));) {
        length = strcspn(title, " ");
        const uint64_t word = map_hash(title, length);
        /* The recorder writes "<1>" for an argument that it leaves out, which makes no name. */
        const bool is_left_out = title[length - 1] == '>';
        if (!is_left_out && map_get(&words->by_name, thread->name, word) < common &&
            map_get(&words->by_process, thread->process, word) >= own_titles)
            kept = label("%s%s%.*s", kept.text, *kept.text ? " " : "", (int)length, title);
    }
    return kept;
}

struct label title_words_name(const struct title_words *words, const struct analysis *analysis,
                              thread_id id, int cells)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const char *title = title_of(analysis, id);
    const char *subject = words_subject(analysis, id);
    if (*subject) {
        const struct label whole = label("%s %s", trace_thread_name(analysis->trace, id), subject);
        const bool needs_subject = analysis->namesakes[thread->name];
        if (text_width(whole.text) <= cells || needs_subject)
            return shorten_name(text_width(whole.text) <= cells ? whole.text : subject, cells);
    }
    const char *role = analysis->namesakes[thread->name] ? roles_of(analysis, id) : NULL;
    if (role)
        return shorten_name(shorten_function(role).text, cells);
    /* The process that the others descend from goes by the name, and not by its options. */
    const uint32_t titles = thread->process == analysis->program.key.process
                                ? 0
                                : map_get(&words->by_name, thread->name, ALL_TITLES);
    /* The first word is the program, which the name says already. */
    const char *rest = title + strcspn(title, " ");
    struct label text = titles > 1 ? rare_words(words, thread, rest, titles) : (struct label){0};
    for (uint32_t common = titles; common > 2 && text_width(text.text) > cells;) {
        common = MAX(common / 2, 2);
        const struct label fewer = rare_words(words, thread, rest, common);
        text = *fewer.text ? fewer : text;
    }
    return shorten_name(*text.text ? text.text : trace_thread_name(analysis->trace, id), cells);
}

void title_words_free(struct title_words *words)
{
    map_free(&words->by_name);
    map_free(&words->by_process);
}
