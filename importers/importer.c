#include "importers/importer.h"

#include <string.h>

static const struct importer *const IMPORTERS[] = {&PERF_IMPORTER, &DAT_IMPORTER,  &EVENTS_IMPORTER,
                                                   &GO_IMPORTER,   &JSON_IMPORTER, &TEXT_IMPORTER};

#define SIGN(bytes) bytes, sizeof(bytes) - 1
#define ETL_ADVICE                                                                                 \
    "it is a Windows ETL trace, which cannot be converted; open it in Windows Performance "        \
    "Analyzer"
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
     "it is the output of atrace -z; try: traceconv systrace FILE | whywait -"},
    {SIGN("SIMPLEPERF"), 0,
     "it is a report of simpleperf; give whywait the perf.data that it was made from"},
};

/* It has no magic: only a row of packets, each field 1 with a length. */
static bool is_perfetto(const struct buffer *head)
{
    const uint8_t *bytes = (const uint8_t *)head->items;
    size_t at = 0;
    int packets = 0;
    for (; packets < 4 && at < head->count && bytes[at++] == 0x0a; packets++) {
        size_t length = 0;
        for (unsigned shift = 0;
             shift < 35 && at < head->count && (shift == 0 || bytes[at - 1] & 0x80); shift += 7)
            length |= (size_t)(bytes[at++] & 0x7f) << shift;
        at += length;
    }
    return packets == 4 || (packets && at == head->count && bytes[1] != '\n');
}

static const struct importer *importer_of_head(const struct input *input, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(UNREADABLE); i++) {
        const size_t reach = MIN(input->head.count, UNREADABLE[i].within + UNREADABLE[i].length);
        if (memmem(input->head.items, reach, UNREADABLE[i].sign, UNREADABLE[i].length)) {
            error_format(error, "%s", UNREADABLE[i].advice);
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++)
        if (IMPORTERS[i]->recognise(input))
            return IMPORTERS[i];
    error_format(error, "%s",
                 is_perfetto(&input->head)
                     ? "it is a Perfetto protobuf trace; try: traceconv systrace FILE | whywait -"
                     : "not a trace that whywait recognises; give it tracefs text, a trace.dat, a "
                       "perf.data or the text of either, or make one with: whywait record");
    return NULL;
}

const struct importer *importer_for(struct input *input, struct error *error)
{
    const struct importer *importer = importer_of_head(input, error);
    while (!importer && input_next_member(input))
        importer = importer_of_head(input, error);
    return importer;
}
