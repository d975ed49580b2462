#include "model/job.h"

#include <string.h>

const char *const JOB_KIND_PLURALS[] = {"requests", "spans", "run", "cycles"};
const char *const JOB_KIND_NAMES[] = {"request", "span", "run", "cycle"};

struct label address_label(const char *host, uint16_t port)
{
    return port ? label(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port) : label("%s", host);
}
