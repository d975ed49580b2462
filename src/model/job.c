#include "model/job.h"

const char *const JOB_KIND_PLURALS[] = {"requests", "spans", "run", "cycles"};
const char *const JOB_KIND_NAMES[] = {"request", "span", "run", "cycle"};
