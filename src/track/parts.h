/* The parts of the tracker, lowest layer first. Each knows only some of those before it. Only the
 * files beside this one see them all. */
#ifndef WW_TRACK_PARTS_H
#define WW_TRACK_PARTS_H

#include "track/detail.h"
#include "track/jobs/spans.h"
#include "track/jobs/stated_requests.h"
#include "track/sched/sched.h"
#include "track/sockets/layers.h"
#include "track/stated.h"
#include "track/tasks/task_log.h"
#include "track/threads/cpu_times.h"
#include "track/waits/suspends.h"

struct tracker {
    struct trace *trace;
    bool begun;
    nanos first; /* the time of the first event */

    struct tasks tasks;
    struct thread_tracks tracks;
    struct stack_hints stack_hints;
    struct cpu_times command_times; /* of a recorded command and all its children */

    struct spans spans;
    struct stated_requests requests;
    struct layers layers;
    struct sockets *sockets;

    struct objects objects;
    struct suspends suspends;
    struct waits waits;
    struct sleeps sleeps;

    struct sched sched;
    struct detail detail;
    struct stated_timelines timelines;
    struct task_log *task_log;
};

#endif
