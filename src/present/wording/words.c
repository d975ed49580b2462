#include "present/wording/words.h"

#include <string.h>

#include "explain/jobs/jobs.h"
#include "explain/sites/roles.h"
#include "explain/sites/sites.h"
#include "explain/walk/rivals.h"
#include "present/wording/clock.h"
#include "present/wording/shorten.h"

#define ROLE_CELLS 28

static const struct object *object_of(const struct analysis *analysis, object_id object)
{
    return trace_object(analysis->trace, object);
}

/* Where the program is several, a role alone would not say whose thread it is. */
static struct label role_in_program(const struct analysis *analysis, thread_id thread)
{
    const char *name = trace_thread_name(analysis->trace, thread);
    const char *role = analysis->viewer_names ? roles_of(analysis, thread) : NULL;
    const process_id process = trace_thread(analysis->trace, thread)->process;
    if (!role)
        return label("%s", name);
    const struct label brief = shorten_name(shorten_function(role).text, ROLE_CELLS);
    return !process || process == analysis->program.key.process ? brief
                                                                : label("%s %s", name, brief.text);
}

const char *words_subject(const struct analysis *analysis, thread_id thread)
{
    const process_id id = trace_thread(analysis->trace, thread)->process;
    const struct process *process = trace_process(analysis->trace, id);
    const bool is_named = process->main == thread && analysis->subjects[id] != SUBJECT_UNUSED;
    return is_named ? names_text(&analysis->trace->names, process->works_on) : "";
}

struct label words_thread(const struct analysis *analysis, thread_id thread)
{
    const struct thread *known = trace_thread(analysis->trace, thread);
    const char *name = trace_thread_name(analysis->trace, thread);
    const char *subject = words_subject(analysis, thread);
    if (*subject && analysis->subjects[known->process] == SUBJECT_SHARED)
        return label("%s/%d (%s)", name, known->tid, subject);
    if (*subject)
        return label("%s %s", name, subject);
    return analysis->namesakes[known->name]
               ? label("%s/%d", role_in_program(analysis, thread).text, known->tid)
               : label("%s", name);
}

struct label words_role(const struct analysis *analysis, thread_id thread)
{
    return analysis->viewer_names && roles_of(analysis, thread) ? role_in_program(analysis, thread)
                                                                : words_family(analysis, thread);
}

struct label words_process(const struct analysis *analysis, process_id process)
{
    const thread_id main = trace_process(analysis->trace, process)->main;
    if (!main)
        return label("process %d", trace_process(analysis->trace, process)->pid);
    /* Its threads and forks may share its name, but the heading has said which process it is. */
    return process == analysis->program.key.process
               ? label("%s", trace_thread_name(analysis->trace, main))
               : words_thread(analysis, main);
}

const char *words_plain_name(const struct analysis *analysis, thread_id thread)
{
    const bool goes_by_role = analysis->viewer_names && !trace_is_task(analysis->trace, thread);
    const char *role = goes_by_role ? roles_of(analysis, thread) : NULL;
    return role ? role : trace_thread_name(analysis->trace, thread);
}

struct label words_party(const struct analysis *analysis, struct party party)
{
    if (trace_is_task(analysis->trace, party.thread))
        return label("a %s", THREAD_KIND_NAMES[trace_thread(analysis->trace, party.thread)->kind]);
    return (party.stack ? words_role : words_family)(analysis, party.thread);
}

struct label words_family(const struct analysis *analysis, thread_id thread)
{
    const char *name = trace_thread_name(analysis->trace, thread);
    const bool varied = analysis->families[analysis->families[thread].first].varied;
    return varied ? label("%.*s*", (int)analysis_family_stem(name), name) : label("%s", name);
}

struct label words_waker(const struct analysis *analysis, thread_id waker,
                         enum wake_source ended_by)
{
    return waker ? words_thread(analysis, waker) : label("(%s)", WAKE_SOURCE_NAMES[ended_by]);
}

const char *words_endpoint(const struct analysis *analysis, endpoint_id endpoint)
{
    return names_text(&analysis->trace->names, trace_endpoint(analysis->trace, endpoint)->name);
}

const char *words_command(const struct analysis *analysis, process_id process)
{
    return names_text(&analysis->trace->names, trace_process(analysis->trace, process)->arguments);
}

/* Whether it has no name of its own, and goes by its kind and a place in the code or in a variable.
 */
static bool is_named_by_place(const struct analysis *analysis, object_id object)
{
    const char *name = trace_object_name(analysis->trace, object);
    const char *kind = OBJECT_KINDS[object_of(analysis, object)->kind].name;
    if (strncmp(name, kind, strlen(kind)) != 0)
        return false;
    name += strlen(kind);
    return strncmp(name, " in ", strlen(" in ")) == 0 || strncmp(name, " (", strlen(" (")) == 0 ||
           strncmp(name, " at ", strlen(" at ")) == 0 ||
           strncmp(name, " made in ", strlen(" made in ")) == 0;
}

struct label words_handle(const struct analysis *analysis, object_id object)
{
    return is_named_by_place(analysis, object)
               ? label("%s#%u", OBJECT_KINDS[object_of(analysis, object)->kind].name, object)
               : label("%s", trace_object_name(analysis->trace, object));
}

const char *words_object_name(const struct analysis *analysis, object_id object)
{
    const char *name = trace_object_name(analysis->trace, object);
    struct names *kept = analysis->viewer_names;
    if (!kept || !is_named_by_place(analysis, object))
        return name;
    struct buffer whole = {0};
    buffer_printf(&whole, "%s%s", words_handle(analysis, object).text,
                  name + strlen(OBJECT_KINDS[object_of(analysis, object)->kind].name));
    name = names_text(kept, names_intern(kept, buffer_text(&whole)));
    VEC_FREE(&whole);
    return name;
}

void words_add_object(struct buffer *out, const struct analysis *analysis, object_id object)
{
    const char *phrase = OBJECT_KINDS[trace_object(analysis->trace, object)->kind].phrase;
    buffer_printf(out, "%s%s", phrase,
                  phrase[strlen(phrase) - 1] == ' ' ? words_object_name(analysis, object) : "");
}

void words_add_reason(struct buffer *out, struct wait_reason reason)
{
    const struct reason_kind_info *info = &REASON_KINDS[reason.kind];
    buffer_printf(out, "%s", info->phrase);
    if (reason.subject)
        buffer_printf(out, "%s%s", info->before_subject, reason.subject);
    if (reason.detail)
        buffer_printf(out, " (%s)", reason.detail);
}

static struct label label_of(struct buffer *buffer)
{
    const struct label text = label("%s", buffer_text(buffer));
    VEC_FREE(buffer);
    return text;
}

struct label words_object(const struct analysis *analysis, object_id object)
{
    struct buffer out = {0};
    words_add_object(&out, analysis, object);
    return label_of(&out);
}

/* "" if the slice has none. */
static struct label reason_of(const struct analysis *analysis, const struct slice *slice)
{
    struct buffer out = {0};
    if (slice->reason)
        words_add_reason(&out, sites_reason(analysis, slice));
    return label_of(&out);
}

struct label words_lock(const struct analysis *analysis, const struct slice *wait)
{
    const struct trace *trace = analysis->trace;
    const struct object *object = object_of(analysis, wait->object);
    const stack_id place = sites_place(analysis, wait->stack);
    if (object_is_lock(object) || object_is_futex(object))
        return label("%s", words_object_name(analysis, wait->object));
    return place ? label("a lock in %s", stacks_function(&trace->stacks, &trace->names, place).text)
                 : label("a lock");
}

static const char *waking_verb(const struct analysis *analysis, const struct slice *wait)
{
    const struct object *object = object_of(analysis, wait->object);
    const char *call = trace_call_name(analysis->trace, wait->call);
    if (object_is_lock(object) || (wait->thread && sites_is_lock(analysis, wait->thread, wait)))
        return "released";
    if (object_is_join(object))
        return "ended";
    if (object->kind == OBJECT_PIPE || object->kind == OBJECT_SOCKET) {
        if (strncmp(call, "read", 4) == 0 || strncmp(call, "recv", 4) == 0)
            return "written";
    }
    return "woken";
}

struct label words_ending(const struct analysis *analysis, const struct slice *wait)
{
    static const char *const OUTSIDE[WAKE_SOURCE_COUNT] = {
        [WAKE_UNKNOWN] = "waker unknown",
        [WAKE_TIMER] = "woken by its timer",
        [WAKE_DISK] = "woken by the disk",
        [WAKE_NETWORK] = "woken by the network",
        [WAKE_INTERRUPT] = "woken by an interrupt",
        [WAKE_UNRESOLVED] = "cut short by a signal or an exit",
        [WAKE_UNFINISHED] = "still waiting when the trace ends",
    };
    const char *doubt = wait->flags & SLICE_INFERRED ? " (inferred)" : "";
    if (wait->ended_by == WAKE_CREATED)
        return wait->waker ? label("created by %s", words_thread(analysis, wait->waker).text)
                           : label("created");
    if (wait->ended_by != WAKE_THREAD && wait->holder && wait->state == STATE_WAITING)
        return label("held by %s", words_thread(analysis, wait->holder).text);
    if (wait->ended_by == WAKE_THREAD)
        return label("%s by %s%s", waking_verb(analysis, wait),
                     words_thread(analysis, wait->waker).text, doubt);
    if (wait->flags & SLICE_TIMED_OUT)
        return label("timed out");
    const struct object *object = object_of(analysis, wait->object);
    if (wait->ended_by == WAKE_UNKNOWN && object->of_tasks && object_is_lock(object))
        return label("its holder is not known");
    return label("%s%s", OUTSIDE[wait->ended_by], doubt);
}

/* Of a slice of a thread's own track; "" if it has no reason. */
static struct label reason_phrase(const struct analysis *analysis, const struct slice *slice)
{
    const struct wait_reason reason = sites_reason(analysis, slice);
    struct buffer phrase = {0};
    if (reason.kind && slice->state != STATE_RUNNING)
        words_add_reason(&phrase, reason);
    const struct label text = label("%s", buffer_text(&phrase));
    VEC_FREE(&phrase);
    return text;
}

struct label words_wait(const struct analysis *analysis, thread_id thread, const struct slice *wait)
{
    const struct label reason = reason_phrase(analysis, wait);
    if (*reason.text)
        return reason;
    return thread && sites_is_lock(analysis, thread, wait)
               ? label("for %s", words_lock(analysis, wait).text)
               : words_object(analysis, wait->object);
}

struct label words_state(const struct analysis *analysis, const struct slice *slice)
{
    const struct label length = nanos_span(slice->end - slice->since);
    const bool has_rival = slice->rival && slice->state != STATE_WAITING;
    const thread_id main_rival = has_rival ? rivals_main(analysis, slice) : 0;
    const struct label rival = words_thread(analysis, main_rival);
    const struct label reason = reason_phrase(analysis, slice);
    if (*reason.text)
        return label("waits %s %s", length.text, reason.text);
    switch (slice->state) {
    case STATE_RUNNING:
        return slice->cpu == UINT16_MAX ? label("runs %s", length.text)
                                        : label("runs %s on CPU %u", length.text, slice->cpu);
    case STATE_WOKEN:
        return main_rival
                   ? label("waits %s for a CPU, behind %s", length.text, rival.text)
                   : label(has_rival ? "waits %s for a CPU" : "takes %s to wake up", length.text);
    case STATE_PREEMPTED:
        return main_rival ? label("is preempted by %s for %s", rival.text, length.text)
                          : label("is off its CPU, runnable, for %s", length.text);
    case STATE_WAITING:
        if (object_of(analysis, slice->object)->kind == OBJECT_SLEEP)
            return label("sleeps %s", length.text);
        return label("waits %s %s", length.text, words_wait(analysis, slice->thread, slice).text);
    default:
        return label("is unseen for %s: events are missing", length.text);
    }
}

/* So that a blocking step can be described as the wait that it is. */
_Static_assert((int)BEHAVIOUR_BLOCKING == (int)STATE_WAITING, "one number for both");

static struct label blocking_step(const struct analysis *analysis, const struct slice *step)
{
    if (object_of(analysis, step->object)->kind == OBJECT_SLEEP)
        return label("sleeps");
    const struct label object = words_object(analysis, step->object);
    if (step->ended_by == WAKE_UNKNOWN && !step->holder) /* or not kept, as on the stored path */
        return label("waits %s", object.text);
    return label("waits %s, %s", object.text, words_ending(analysis, step).text);
}

struct label words_step(const struct analysis *analysis, const struct slice *step)
{
    const char *object = words_object_name(analysis, step->object);
    const enum reason_kind reason = reasons_get(&analysis->trace->reasons, step->reason).kind;
    if (reason && !reason_is_overhead(reason))
        return label("waits %s", reason_of(analysis, step).text);
    const struct label runs =
        reason ? label("runs %s", reason_of(analysis, step).text) : label("runs");
    switch (step->state) {
    case BEHAVIOUR_CRUISE:
        return runs;
    case BEHAVIOUR_IMPACT:
        return object_is_lock(object_of(analysis, step->object))
                   ? label("%s, holding %s", runs.text, object)
                   : label("%s, awaited through %s", runs.text, object);
    case BEHAVIOUR_OVERHEAD:
        return step->object ? label("wakes up from %s", object) : label("wakes up");
    case BEHAVIOUR_BLOCKING:
        return blocking_step(analysis, step);
    case BEHAVIOUR_PREEMPTED:
        return step->rival
                   ? label("is preempted by %s%s%s", words_thread(analysis, step->rival).text,
                           reason ? ", which " : "", reason ? runs.text : "")
                   : label("is preempted");
    default:
        return label("is unseen: events are missing");
    }
}

/* `length` is "" or ends in a space. */
static struct label name_after_colon(const struct analysis *analysis, const struct stall *stall)
{
    const struct trace *trace = analysis->trace;
    struct kept_job kept = {0};
    if (stall->kind == STALL_REQUEST && trace->counters[COUNTER_NAMED_REQUESTS])
        job_of_stall(analysis, stall, &kept);
    VEC_FREE(&kept.segments);
    return kept.job.name
               ? label(": %s", stacks_function(&trace->stacks, &trace->names, kept.job.name).text)
               : (struct label){0};
}

static struct label describe_stall(const struct analysis *analysis, const struct stall *stall,
                                   const char *length)
{
    const struct label object = words_object(analysis, stall->object);
    if (stall->kind == STALL_BUSY && !stall->typical)
        return label("from %s, for %.*s", clock_words(analysis, stall->start, MICROSECOND).text,
                     (int)strlen(length) - 1, length);
    if (stall_is_request_or_span(stall->kind))
        return label("took %sto finish a %s%s", length, STALL_KIND_NAMES[stall->kind],
                     name_after_colon(analysis, stall).text);
    struct slice middle = {.state = STATE_RUNNING};
    if (stall_is_wait(stall->kind))
        store_slice_at(analysis->store, track_of_thread(stall->thread), stall_middle(stall),
                       &middle);
    const struct label reason = reason_phrase(analysis, &middle);
    if (*reason.text)
        return label("waited %s%s", length, reason.text);
    if (stall->kind == STALL_RUNNABLE)
        return label("waited %sfor a CPU", length);
    struct slice last;
    if (stall_is_wait(stall->kind) &&
        store_slice_at(analysis->store, track_of_thread(stall->thread), stall->end - 1, &last) &&
        last.state == STATE_WAITING && sites_is_lock(analysis, stall->thread, &last))
        return label("waited %sfor %s", length, words_lock(analysis, &last).text);
    if (stall->kind != STALL_BUSY)
        return label("waited %s%s", length, object.text);
    if (stall->object)
        return label("took %sto finish a piece of work, mostly waiting %s", length, object.text);
    return label("took %sto finish a piece of work", length);
}

struct label words_stall(const struct analysis *analysis, const struct stall *stall)
{
    if (stall->kind == STALL_BUSY && !stall->typical)
        return label("was busy for long");
    return describe_stall(analysis, stall, stall_is_wait(stall->kind) ? "" : "long ");
}

struct label words_stall_sentence(const struct analysis *analysis, const struct stall *stall)
{
    const struct label length = label("%s ", nanos_span(stall->end - stall->start).text);
    return label("%s %s", words_thread(analysis, stall->thread).text,
                 describe_stall(analysis, stall, length.text).text);
}

struct label words_site(const struct analysis *analysis, stack_id stack)
{
    const struct trace *trace = analysis->trace;
    const stack_id site = sites_place(analysis, stack);
    return site ? stacks_describe(&trace->stacks, &trace->names, site) : (struct label){0};
}

struct label words_site_of(const struct analysis *analysis, const struct slice *slice)
{
    return words_site(analysis,
                      sites_reason(analysis, slice).kind == REASON_CLIENT ? 0 : slice->stack);
}

struct label words_at_site(const struct analysis *analysis, stack_id stack)
{
    const struct label site = words_site(analysis, stack);
    return *site.text ? label(", at %s", site.text) : site;
}
