#include "model/event.h"

const char *const VERB_NAMES[] = {"start", "run",     "block",   "wake",
                                  "ready", "preempt", "unknown", "exit"};
const char *const SPAN_STEP_NAMES[] = {"begin", "end", "async-begin", "async-end", "counter"};
