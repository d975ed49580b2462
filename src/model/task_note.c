#include "model/task_note.h"

const char *const TASK_STEP_NAMES[] = {"start",  "run",        "ready", "wait",   "unseen", "end",
                                       "holder", "connection", "serve", "served", "sampled"};
const char *const TASK_WAIT_NAMES[] = {
    "other", "mutex", "rwmutex",   "semaphore", "pool",  "send",    "receive",   "select",
    "group", "join",  "condition", "future",    "timer", "network", "collector", "idle"};
const char *const TASK_FLAG_NAMES[] = {"inferred", "by-thread", "timed", "main", "exact", "named"};
