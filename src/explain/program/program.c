#include "explain/program/program.h"

#include <string.h>

#include "base/invariant.h"
#include "explain/program/candidates.h"
#include "explain/program/cpus.h"
#include "model/filter.h"

/* A pid may have had several owners. */
static process_id busiest_with_pid(const struct trace *trace, int32_t pid)
{
    nanos *running = mem_alloc(trace_process_limit(trace), sizeof *running);
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        running[thread->process] += thread->running + thread->samples;
    }
    process_id best = 0;
    for (process_id id = 1; id < trace_process_limit(trace); id++) {
        const bool is_busiest = !best || running[id] > running[best];
        if (trace_process(trace, id)->pid == pid && is_busiest)
            best = id;
    }
    free(running);
    return best;
}

/* Where the trace gives no pids, the only known processes are those that started during it. One
 * that came and went, as a killall does, is not what the trace was made of. */
static bool is_passer_by(const struct trace *trace, const struct candidate *candidate)
{
    const struct thread *main = trace_thread(trace, candidate->thread);
    const nanos length = trace->counters[COUNTER_END] - trace->counters[COUNTER_START];
    return main->end - main->start < length / BYSTANDER_PART;
}

/* 0, which stands for all threads, if the work was done by threads whose process is unknown. */
static process_id default_process(const struct trace *trace)
{
    if (trace->counters[COUNTER_RECORDED_PID])
        return busiest_with_pid(trace, (int32_t)trace->counters[COUNTER_RECORDED_PID]);
    struct candidates candidates;
    candidates_find(trace, NULL, &candidates);
    process_id process = 0;
    VEC_EACH (candidate, &candidates) {
        const bool has_worked = candidate->running || candidate->samples || trace_has_states(trace);
        const bool is_near_busiest =
            candidate->running >= candidates.items->running / BYSTANDER_PART;
        const bool is_fit = candidate == candidates.items || !is_passer_by(trace, candidate);
        if (!process && has_worked && is_near_busiest && is_fit)
            process = candidate->process;
    }
    VEC_FREE(&candidates);
    return process;
}

/* Whether the trace follows some threads, and shows others only where they met those. */
static bool is_filtered(const struct trace *trace)
{
    uint32_t outside_filter = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++)
        outside_filter += trace_thread(trace, id)->outside_filter;
    return outside_filter && outside_filter < trace_thread_limit(trace) - 1;
}

static bool choose_pid(struct program_key *key, const struct trace *trace, int32_t pid,
                       struct error *error)
{
    key->process = busiest_with_pid(trace, pid);
    for (thread_id id = 1; id < trace_thread_limit(trace) && !key->process && !key->thread; id++) {
        if (trace_thread(trace, id)->tid == pid) {
            key->process = trace_thread(trace, id)->process;
            key->thread = key->process ? 0 : id;
        }
    }
    return key->process || key->thread ||
           FAIL(error,
                "no process %d in this trace; list them with: whywait report --all "
                "--view threads",
                pid);
}

static bool is_server(const struct thread *thread)
{
    return thread->service && thread->process;
}

/* A creator is always mentioned before what it creates, so one pass finds all descendants. */
static void gather_threads(struct program *program, const struct trace *trace)
{
    const struct program_key *key = &program->key;
    bool *processes = mem_alloc(trace_process_limit(trace), sizeof *processes);
    processes[key->process] = key->process != 0;
    for (thread_id id = 1; key->service && id < trace_thread_limit(trace); id++)
        if (is_server(trace_thread(trace, id)))
            processes[trace_thread(trace, id)->process] = true;
    /* All that was recorded belongs, even where the forks came before the trace. */
    const bool recorded =
        key->process && !trace->counters[COUNTER_WHOLE_MACHINE] &&
        trace_process(trace, key->process)->pid == trace->counters[COUNTER_RECORDED_PID];
    const bool takes_all = !key->process && !key->thread;
    INVARIANT(!program->members && !program->threads.count);
    program->members = mem_alloc(trace_thread_limit(trace), sizeof *program->members);
    program->start = NANOS_MAX;
    program->end = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        const bool was_recorded = recorded && !thread->outside_filter;
        const bool is_chosen = takes_all || id == key->thread || was_recorded;
        const bool descends = processes[thread->process] || program->members[thread->creator];
        if (!is_chosen && !descends)
            continue;
        if (key->inside_filter_only && thread->outside_filter)
            continue;
        processes[thread->process] = thread->process != 0;
        program->members[id] = true;
        VEC_PUSH(&program->timelines, id);
        if (!trace_is_task(trace, id))
            VEC_PUSH(&program->threads, id);
        program->start = MIN(program->start, thread->start);
        program->end = MAX(program->end, thread->end);
    }
    free(processes);
    /* A runtime's own trace may have nothing else to count. */
    const bool has_only_tasks = !program->threads.count;
    for (size_t i = 0; has_only_tasks && i < program->timelines.count; i++)
        VEC_PUSH(&program->threads, program->timelines.items[i]);
}

/* The service whose threads ran longest, unless all servers are bystanders beside the program so
 * far. */
static endpoint_id busiest_service(const struct program *program, const struct trace *trace)
{
    nanos *running = mem_alloc(trace->endpoints.count, sizeof *running);
    nanos of_program = 0;
    nanos of_servers = 0;
    endpoint_id best = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        of_program = MIN(of_program + (program->members[id] ? thread->running : 0), NANOS_MAX);
        if (!is_server(thread))
            continue;
        of_servers = MIN(of_servers + thread->running, NANOS_MAX);
        running[thread->service] = MIN(running[thread->service] + thread->running, NANOS_MAX);
        best = running[thread->service] > running[best] ? thread->service : best;
    }
    best = of_servers >= of_program / BYSTANDER_PART ? best : 0;
    free(running);
    return best;
}

/* A server may have a process for each connection, all forked before the trace began. Then only
 * their service shows that they are one program. Services call each other, so all belong. */
static void prefer_servers(struct program *program, const struct trace *trace)
{
    const endpoint_id service = busiest_service(program, trace);
    process_id first = 0;
    bool all_belong = true;
    for (thread_id id = 1; service && id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (!is_server(thread))
            continue;
        if (!first && thread->service == service)
            first = thread->process;
        all_belong &= program->members[id];
    }
    if (all_belong)
        return;
    const process_id listener = trace_endpoint(trace, service)->process;
    program->key.process = listener ? listener : first;
    program->key.service = service;
    program->key.inside_filter_only = false;
    program_free(program);
    gather_threads(program, trace);
}

/* Below that of any other thread, for one that should not end the path. */
static nanos trusted_running(const struct thread *thread)
{
    return thread->outside_filter || thread->in_kernel ? -1 : thread->running + thread->samples;
}

static thread_id busiest_thread(const struct program *program, const struct trace *trace,
                                const char *pattern)
{
    thread_id best = 0;
    VEC_EACH (id, &program->timelines) {
        if (pattern ? !thread_matches(trace, *id, pattern) : !program_counts(program, trace, *id))
            continue;
        if (!best ||
            trusted_running(trace_thread(trace, *id)) > trusted_running(trace_thread(trace, best)))
            best = *id;
    }
    return best;
}

static bool has_other_services(const struct trace *trace, endpoint_id service)
{
    for (thread_id id = 1; id < trace_thread_limit(trace); id++)
        if (is_server(trace_thread(trace, id)) && trace_thread(trace, id)->service != service)
            return true;
    return false;
}

static void name_program(struct program *program, const struct trace *trace, thread_id main)
{
    const struct program_key *key = &program->key;
    program->pid = key->thread ? trace_thread(trace, key->thread)->tid
                               : trace_process(trace, key->process)->pid;
    const char *name = trace_thread_name(trace, main ? main : program->threads.items[0]);
    program->name = program->pid ? label("%s (%d)", name, program->pid)
                                 : label("all %sthreads", key->inside_filter_only ? "traced " : "");
    if (key->service && has_other_services(trace, key->service))
        program->name = label("%s and other services", program->name.text);
}

static uint64_t hash_texts(const struct text_list *texts, uint64_t seed)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < texts->count; i++)
        hash += map_scramble(map_hash(texts->items[i], strlen(texts->items[i])) + seed);
    return hash;
}

bool program_choose(struct program *program, const struct trace *trace,
                    const struct program_choice *choice, struct error *error)
{
    *program = (struct program){
        .key = {.follow_holders = choice->follow_holders,
                .jobs = choice->jobs,
                .idle_rules = hash_texts(&choice->idle, 1) + hash_texts(&choice->not_idle, 2)},
        .idle = choice->idle,
        .not_idle = choice->not_idle};
    struct program_key *key = &program->key;
    if (choice->pid && !choose_pid(key, trace, choice->pid, error))
        return false;
    const bool is_default = !choice->pid && !choice->all;
    if (is_default) {
        key->process = default_process(trace);
        key->inside_filter_only = !key->process && is_filtered(trace);
    }
    gather_threads(program, trace);
    if (is_default && !trace->counters[COUNTER_RECORDED_PID])
        prefer_servers(program, trace);
    if (program->threads.count == 0)
        return FAIL(error, "the trace holds no thread but the idle task; record for longer");

    const struct process *process = trace_process(trace, key->process);
    const thread_id main_of_process = process->main ? process->main : process->main_task;
    const thread_id main = key->thread ? key->thread : main_of_process;
    name_program(program, trace, main);
    key->cpus = choice->cpus ? choice->cpus : cpus_count(trace, program->members);
    program->end_chosen = choice->end_thread;
    program->exits = trace_thread(trace, main)->exited && !choice->end_thread && !key->service;
    key->end_thread = program->exits ? main : busiest_thread(program, trace, choice->end_thread);
    return key->end_thread ||
           FAIL(error,
                "no thread of %s matches '%s'; list them with: whywait report --view threads",
                program->name.text, choice->end_thread);
}

void program_free(struct program *program)
{
    VEC_FREE(&program->threads);
    VEC_FREE(&program->timelines);
    free(program->members);
    program->members = NULL;
}
