/* One Go process, as the files that follow it share it.
 *
 * Its goroutines' records are polled. A record says cheaply whether anything has changed, and only
 * a stack says what the goroutine waits for. So a state is first *seen*, and is *told* as a note
 * once the budget allows: at once where there is time to spare, and otherwise if it lasts.
 *
 *     go_polling.c    chooses which records to read
 *     go_states.c     turns each into a state, and tells it
 *     go_requests.c   finds the connection or the stream that a goroutine serves
 *     go_holders.c    finds who holds up a wait
 *     go_samples.c    gives perf's samples to their goroutines */
#ifndef WW_RECORD_GO_PROCESS_H
#define WW_RECORD_GO_PROCESS_H

#include "record/allowance.h"
#include "record/go/go_waits.h"
#include "record/go/go_watchpoints.h"
#include "symbols/symbols.h"

/* Each kind of work has its own share of the time, so that none can crowd out another. */
enum go_work {
    GO_WORK_POLL,    /* the records of the active goroutines; the period stretches to fit */
    GO_WORK_SWEEP,   /* those of the others, in turn */
    GO_WORK_LASTING, /* the stacks of states that a second poll has seen */
    GO_WORK_BRIEF,   /* those of states that may be over by then */
    /* These two count what a watchpoint costs the program as well. */
    GO_WORK_WATCH_LOCKS,
    GO_WORK_WATCH_OTHERS,
    GO_WORK_COUNT,
};

/* What all Go processes of a recording share. */
struct go_recording {
    struct trace *trace;
    struct symbols *symbols;
    struct events *out;
    nanos now;     /* when the records at hand were read */
    nanos period;  /* between polls, unless they cost too much */
    nanos lasting; /* a wait or a stream that is shorter than this is not worth more effort */
    bool wants_brief, may_watch;
    bool drops_past; /* as the flight recorder and top do */
    struct allowance allowances[GO_WORK_COUNT];
    int32_t shares_percent; /* of the usual ones */
    nanos held_up_at;       /* when a request was last seen to wait for long */
    nanos charged;          /* of our own time, so far */
    VEC(struct go_header) headers;
    struct watchpoint_hits hits;
    struct go_stack stack; /* the last that was read */
};

struct go_stream {
    nanos began;   /* 0 if it serves none */
    nanos left_at; /* its first change since a stack last showed the stream; or 0 */
    nanos held_up; /* for how long it has worked, or waited for locks */
    uint64_t key;  /* tells a worker's streams apart */
    struct go_socket socket;
    stack_id stack;
    name_id handler;
    bool is_told, is_streaming, is_workers;
    bool is_named; /* `stack` is inside the handler */
};

/* What has been told of a goroutine. */
struct go_story {
    struct event state;      /* the last note of one */
    struct event connection; /* likewise; its time is 0 if there is none */
    struct event holder;     /* of the present wait, likewise */
    nanos outdated_at;       /* when `state` ended, unless it still holds or that has been told */
    struct go_wait wait;
    struct go_stream stream;
    uint64_t connection_key;
    uint32_t roles; /* of its last stack */
    bool is_past_lock;
    bool is_in_slow_request; /* so each of its states is worth a stack, however brief */
    stack_id sample;         /* the last */
    nanos sampled_at, looked_at;
};

struct goroutine {
    uint64_t address, id;
    uint64_t place; /* stands for its function and the depth of its stack */
    nanos seen_at;
    nanos since;            /* of its state, as well as the polls tell */
    nanos born_at;          /* 0 if it is older than our first look at its record */
    struct go_story *story; /* NULL until anything is told */
    int32_t tid;
    enum go_state state;
    uint8_t turn, slack_ms;
    bool is_told;    /* its present state */
    bool has_lasted; /* that state was seen twice */
    bool has_stack;  /* it has not run since its stack was read */
    bool is_active;  /* it is read at every poll */
    bool is_ignored; /* nothing is told of it */
    bool is_rare;    /* few others were at its place when it came there */
};

struct go_process {
    struct go_reader reader;
    struct go_recording *recording;
    uint64_t list; /* the address of the runtime's slice of records; 0 while it is not followed */
    VEC(struct goroutine) goroutines;
    struct map goroutine_by_address;
    struct map crowds; /* from a place to how many are there */
    VEC(struct goroutine_ref {
        uint64_t address;
        uint32_t index;
    })
    active;
    size_t sorted_count; /* of the active, by address */
    size_t next_swept;
    nanos found_at, begin_due, listed_at, polled_at, changed_at;
    uint64_t turns; /* of all goroutines, as far as they were seen */
    uint64_t stacks_read, stacks_broken;
    struct map tid_by_record;
    struct map tid_by_inner; /* in scope 1, it has the outer tids that have been looked up */
    nanos tids_read_at;
    bool is_in_container;
    /* Who was on which thread at the polls of this round. */
    VEC(struct carried {
        nanos time;
        uint64_t id;
        uint32_t index;
        int32_t tid;
    })
    carried;
    /* The lasting waits for something other than a goroutine that ended at the last two polls. */
    VEC(struct ended_wait {
        uint64_t id;
        nanos since;
        nanos until;
        stack_id stack;
    })
    ended_waits;
    struct map listening_ports;
    VEC(struct contention) contentions;
    bool has_no_watchpoints;
    bool is_given_up;
    bool is_found; /* by the search that is under way */
};

/* As far as its last stack shows. */
static inline bool go_is_in_request(const struct go_story *story)
{
    return story->roles & GO_ROLE_HANDLER &&
           !(story->roles & (GO_ROLE_STREAMING | GO_ROLE_TRANSPORT));
}

/* In go_budget.c. */
bool go_may_spend(const struct go_recording *recording, enum go_work work);
/* It has spent a second burst, which only work that is under way may do. */
bool go_is_overdrawn(const struct go_recording *recording, enum go_work work);
void go_spend(struct go_recording *recording, enum go_work work, nanos cost);
/* Charges the time since `began`, by the clock on the wall. */
void go_spend_since(struct go_recording *recording, enum go_work work, nanos began);

/* In go_polling.c. False if the process can no longer be read. */
bool go_poll(struct go_process *process);
void go_activate(struct go_process *process, struct goroutine *goroutine);
/* NULL if no record lies there. */
struct goroutine *go_goroutine_at(const struct go_process *process, uint64_t address);
void go_process_free(struct go_process *process);

/* In go_states.c. True if the goroutine has changed since it was last seen. */
bool go_see(struct go_process *process, struct goroutine *goroutine,
            const struct go_header *header);
/* Tells that the goroutine exists, unless that has been done. */
struct go_story *go_introduce(struct go_process *process, struct goroutine *goroutine,
                              const struct go_header *header);
/* Valid until the next is added. */
struct event *go_add_note(const struct go_process *process, const struct goroutine *goroutine,
                          enum task_step step, nanos at);
stack_id go_raw_stack(const struct go_process *process, const uint64_t *pcs, size_t count);
/* Takes what a stack shows besides the state. `raw` is that same stack. */
void go_learn_from_stack(struct go_process *process, struct goroutine *goroutine,
                         const struct go_stack *stack, stack_id raw);
void go_restate(struct go_process *process, nanos since);

/* In go_requests.c. These are for a goroutine that has a story. */
void go_requests_see_stack(struct go_process *process, struct goroutine *goroutine,
                           const struct go_stack *stack, stack_id raw);
/* Its state ends at `at`. */
void go_requests_see_change(struct goroutine *goroutine, nanos at);
void go_requests_see_alive(struct go_process *process, struct goroutine *goroutine);
void go_requests_end(struct go_process *process, struct goroutine *goroutine, nanos at);
void go_requests_tell_stream(struct go_process *process, struct goroutine *goroutine);

/* In go_holders.c. The first comes between reading the records and seeing them, the second after.
 */
void go_holders_take_hits(struct go_process *process);
void go_holders_update(struct go_process *process);
void go_holders_free(struct go_process *process);

/* In go_inference.c. The goroutine's state, which has been told, ends at `at`. */
void go_note_end_of_wait(struct go_process *process, const struct goroutine *goroutine, nanos at);

/* In go_samples.c. */
void go_see_sample(struct go_process *process, const struct event *sample);
/* The round's samples have all been seen. */
void go_end_round(struct go_process *process);
/* Reads the stack of a goroutine in any state into the recording's. One that runs needs a sample.
 */
bool go_read_any_stack(struct go_process *process, const struct goroutine *goroutine);

#endif
