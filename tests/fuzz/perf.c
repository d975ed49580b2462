/* The reader of perf.data, and of binary tracepoints. */
#include <event-parse.h>

#include "fuzz.h"

/* The seeds are run first, and in that many runs all their formats are seen. */
#define TRUSTED_RUNS 8

static struct map trusted;
static unsigned runs;

enum tep_errno __real_tep_parse_event(struct tep_handle *tep, const char *text, unsigned long size,
                                      const char *system);
enum tep_errno __wrap_tep_parse_event(struct tep_handle *tep, const char *text, unsigned long size,
                                      const char *system);

/* libtraceevent crashes on damaged formats, which is why the program reads in a child process. That
 * would end the fuzzing of our own code, so here it gets only sound ones. */
enum tep_errno __wrap_tep_parse_event(struct tep_handle *tep, const char *text, unsigned long size,
                                      const char *system)
{
    if (runs < TRUSTED_RUNS)
        map_put(&trusted, 0, map_hash(text, size), 1);
    return map_get(&trusted, 0, map_hash(text, size))
               ? __real_tep_parse_event(tep, text, size, system)
               : TEP_ERRNO__PARSE_EVENT_FAILED;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_use_importer(&PERF_IMPORTER, bytes, size);
    runs++;
    return 0;
}
