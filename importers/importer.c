#include "importers/importer.h"

#include <string.h>

#include "importers/text/strace.h"

static const struct importer *const IMPORTERS[] = {
    &PERF_IMPORTER,     &DAT_IMPORTER,  &EVENTS_IMPORTER, &GO_IMPORTER,
    &PERFETTO_IMPORTER, &JSON_IMPORTER, &TEXT_IMPORTER};

#define SIGN(bytes) bytes, sizeof(bytes) - 1
#define ETL_ADVICE                                                                                 \
    "it is a Windows ETL trace, which cannot be converted; open it in Windows Performance "        \
    "Analyzer"
#define JFR_ADVICE                                                                                 \
    "it is from Java Flight Recorder (JFR), which has no scheduler events; record the JVM with: "  \
    "sudo whywait record -p PID --agent"
#define STRACE_ADVICE                                                                              \
    "it is the output of strace, which shows neither when threads ran nor who woke them; record "  \
    "with: sudo whywait record -- COMMAND, or -p PID"
#define UTF16_ADVICE "it is UTF-16 text; try: iconv -f UTF-16 -t UTF-8 FILE | whywait -"

static const struct {
    const char *sign;
    size_t length;
    size_t within; /* how far in it may begin */
    const char *advice;
} UNREADABLE[] = {
    {SIGN("2ELIFREP"), 0, "it is a big-endian perf.data; try: perf script -i FILE | whywait -"},
    {SIGN("\xff\xfe"), 0, UTF16_ADVICE},
    {SIGN("\xfe\xff"), 0, UTF16_ADVICE},
    {SIGN("SQLite format 3"), 0, "it is a database; a store must be named as a plain file"},
    {SIGN("\xc1\x1f\xfc\xc1"), 0, CTF_ADVICE},
    {SIGN("\x57\x1d\xd1\x75"), 0, CTF_ADVICE},
    {SIGN("/* CTF"), 0, CTF_ADVICE},
    {SIGN("t\0z\0r\0e\0s\0.\0d\0l\0l\0"), 1024, ETL_ADVICE},
    {SIGN(".\0e\0t\0l\0"), 1024, ETL_ADVICE},
    {SIGN("TRACE:\nx\x9c"), 256,
     "it is the output of atrace -z; try: sed '1,/TRACE:$/d' FILE | pigz -dz | whywait -"},
    {SIGN("FLR\0"), 0, JFR_ADVICE},
    {SIGN("SIMPLEPERF"), 0,
     "it is a report of simpleperf; give whywait the perf.data that it was made from"},
};

/* As `jfr print` writes them: plain, with --json and with --xml. */
static bool is_printed_jfr(const struct buffer *head)
{
    return strstr(head->items, " {\n  startTime = ") || strstr(head->items, "\"type\": \"jdk.") ||
           strstr(head->items, "<event type=\"jdk.");
}

/* Returns NULL with `*advice` set if the format is known and not read, and unchanged if unknown. */
static const struct importer *importer_of_head(const struct input *input, const char **advice)
{
    for (size_t i = 0; i < COUNT_OF(UNREADABLE); i++) {
        const size_t reach = MIN(input->head.count, UNREADABLE[i].within + UNREADABLE[i].length);
        if (memmem(input->head.items, reach, UNREADABLE[i].sign, UNREADABLE[i].length)) {
            *advice = UNREADABLE[i].advice;
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++)
        if (IMPORTERS[i]->recognise(input))
            return IMPORTERS[i];
    if (is_printed_jfr(&input->head))
        *advice = JFR_ADVICE;
    else if (strace_recognise(&input->head))
        *advice = STRACE_ADVICE;
    return NULL;
}

const struct importer *importer_for(struct input *input, struct error *error)
{
    const char *advice =
        "not a trace that whywait recognises; give it tracefs text, a trace.dat, a "
        "perf.data, the text of either or a Perfetto trace, or make one with: "
        "whywait record";
    const struct importer *importer = importer_of_head(input, &advice);
    while (!importer && input_next_member(input))
        importer = importer_of_head(input, &advice);
    if (!importer)
        error_format(error, "%s", advice);
    return importer;
}
