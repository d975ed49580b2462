#include "present/wording/causes.h"

#include <string.h>

#include "base/text.h"
#include "explain/causes/causes.h"
#include "explain/thresholds.h"
#include "present/wording/words.h"

/* A process's title may be a command line of any length, of which the beginning tells most. */
#define TITLE_BYTES 80

/* The arguments of a template say little and fill lines, so they become "<>". */
static void add_function(struct buffer *out, const struct trace *trace, stack_id frame)
{
    const name_id function = stacks_frame(&trace->stacks, frame)->function;
    if (!function) {
        buffer_printf(out, "%s", stacks_function(&trace->stacks, &trace->names, frame).text);
        return;
    }
    const char *name = names_text(&trace->names, function);
    const bool has_operator = strstr(name, "operator");
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        depth -= *at == '>' && depth;
        if (!depth)
            buffer_add(out, at, 1);
        depth +=
            *at == '<' && !has_operator && at > name && (depth || strchr(" .:", at[-1]) == NULL);
    }
}

static bool is_called_by(const struct analysis *analysis, stack_id frame, stack_id caller)
{
    return sites_stack_info(analysis, stacks_frame(&analysis->trace->stacks, frame)->caller)
               ->site == caller;
}

void words_add_trail(struct buffer *out, const struct analysis *analysis, stack_id place)
{
    const struct trace *trace = analysis->trace;
    stack_id frames[TRAIL_FRAMES];
    const size_t count = trail_frames(analysis, place, frames);
    const char *separator = text_is_ascii() ? " > " : " › ";
    size_t with_line = 0;
    while (with_line < count && !stacks_frame(&trace->stacks, frames[with_line])->file)
        with_line++;
    for (size_t i = count; i-- > 0;) {
        const struct frame *frame = stacks_frame(&trace->stacks, frames[i]);
        add_function(out, trace, frames[i]);
        /* The user's frame that stands for those beyond the trail is where to look first. */
        const bool skips_frames = i &&
                                  sites_stack_info(analysis, frames[i - 1])->users == frames[i] &&
                                  i == TRAIL_FRAMES - 1 && frames[i - 1] != frames[i];
        if (i == with_line || skips_frames)
            buffer_printf(out, " (%s:%u)", basename(names_text(&trace->names, frame->file)),
                          frame->line);
        if (skips_frames && !is_called_by(analysis, frames[i - 1], frames[i]))
            buffer_printf(out, "%s...", separator);
        buffer_printf(out, "%s", !i ? "" : separator);
    }
    /* Code without names may be in a library of its own, which then says more than its caller. */
    const name_id module = stacks_frame(&trace->stacks, place)->module;
    if (count && module && module != stacks_frame(&trace->stacks, frames[0])->module)
        buffer_printf(out, "%s[%s]", separator, basename(names_text(&trace->names, module)));
}

void words_add_at(struct buffer *out, const struct analysis *analysis, stack_id place)
{
    if (!place)
        return;
    buffer_printf(out, ", at ");
    words_add_trail(out, analysis, place);
}

/* A server's worker has the command line of its parent, which says nothing of its own work. */
static bool is_inherited(const struct analysis *analysis, process_id process, const char *title)
{
    const process_id parent = trace_process(analysis->trace, process)->parent;
    return strcmp(title, words_command(analysis, parent)) == 0 ||
           strcmp(title, words_command(analysis, analysis->program.key.process)) == 0;
}

void words_add_thread(struct buffer *out, const struct analysis *analysis, thread_id thread,
                      nanos time)
{
    const struct trace *trace = analysis->trace;
    const process_id process = trace_thread(trace, thread)->process;
    const char *title = trace_process_title(trace, process, time);
    buffer_printf(out, "%s", words_thread(analysis, thread).text);
    if (*words_subject(analysis, thread) || strcmp(title, trace_thread_name(trace, thread)) == 0)
        return;
    if (analysis->subjects[process] != SUBJECT_UNUSED)
        buffer_printf(out, " of %s", words_process(analysis, process).text);
    else if (*title && process != analysis->program.key.process &&
             !is_inherited(analysis, process, title))
        buffer_printf(out, " \"%.*s%s\"", TITLE_BYTES, title,
                      strlen(title) > TITLE_BYTES ? "..." : "");
}

void words_add_culprit(struct buffer *out, const struct analysis *analysis,
                       const struct cause *cause)
{
    /* The others are then mostly the threads that carry such tasks. */
    const bool is_task = trace_is_task(analysis->trace, cause->culprit.thread);
    if (cause->flags & (CAUSE_MANY_THREADS | CAUSE_MANY_FAMILIES))
        buffer_printf(out, "%s%s", words_party(analysis, cause->culprit).text,
                      cause->flags & CAUSE_MANY_FAMILIES && !is_task ? " (among others)" : "");
    else
        words_add_thread(out, analysis, cause->culprit.thread, stall_middle(&cause->worst));
}

void words_add_rival(struct buffer *out, const struct analysis *analysis, thread_id rival)
{
    const struct trace *trace = analysis->trace;
    const struct thread *thread = trace_thread(trace, rival);
    const struct process *process = trace_process(trace, thread->process);
    if (analysis->program.members[rival] || thread->in_kernel) {
        buffer_printf(out, "%s%s", words_family(analysis, rival).text,
                      thread->in_kernel ? " (the kernel's)" : "");
        return;
    }
    buffer_printf(out, "%s (outside the program",
                  trace_thread_name(trace, process->main ? process->main : rival));
    if (strlen(names_text(&trace->names, process->cgroup)) > strlen("/"))
        buffer_printf(out, ", in cgroup %s", names_text(&trace->names, process->cgroup));
    buffer_printf(out, ")");
}

void words_add_lock(struct buffer *out, const struct analysis *analysis, object_id object)
{
    if (object_is_futex(trace_object(analysis->trace, object)) ||
        object_is_lock(trace_object(analysis->trace, object)))
        words_add_object(out, analysis, object);
    else
        buffer_printf(out, "for a lock");
}

static void add_wait_for_cpu(struct buffer *out, const struct analysis *analysis,
                             const struct cause *cause)
{
    if (cause->flags & CAUSE_WAKING) {
        buffer_printf(out, "is being woken up");
    } else if (cause->rival) {
        buffer_printf(out, "waits for a CPU, behind ");
        words_add_rival(out, analysis, cause->rival);
    } else if (trace_is_task(analysis->trace, cause->culprit.thread)) {
        buffer_printf(out, "is ready, and waits for a thread to run it");
    } else {
        buffer_printf(out, "waits for a CPU, and who had it was not seen");
    }
}

static void add_wait(struct buffer *out, const struct analysis *analysis, const struct cause *cause)
{
    const struct object *object = trace_object(analysis->trace, cause->culprit.object);
    if (object->kind == OBJECT_SLEEP) {
        buffer_printf(out, "sleeps");
        return;
    }
    buffer_printf(out, "waits ");
    words_add_object(out, analysis, cause->culprit.object);
    if (cause->detail)
        buffer_printf(out, " (in the kernel's %s)", cause->detail);
    if (cause->what == WHAT_SLEEP)
        buffer_printf(out, " until it times out");
    else if (cause->flags & CAUSE_UNFINISHED)
        buffer_printf(out, " and is never woken");
    else if (cause->what == WHAT_UNKNOWN && object->of_tasks && object->kind != OBJECT_SOCKET)
        buffer_printf(out, ", and who holds it up is not known");
    else if (cause->what == WHAT_UNKNOWN)
        buffer_printf(out, ", and what ends that is not seen");
    else if (cause->what == WHAT_DISK && object->kind != OBJECT_FILE)
        buffer_printf(out, ", for the disk");
}

void words_add_doing(struct buffer *out, const struct analysis *analysis, const struct cause *cause)
{
    if (cause->flags & CAUSE_AT_LIMIT && cause_is_queued(cause) && cause->subject) {
        buffer_printf(out, "has as many calls open to %s as it ever has", cause->subject);
    } else if (cause->reason == REASON_CLIENT && cause->through == THROUGH_REQUEST) {
        buffer_printf(out, "waits for another client, and serves nobody else meanwhile");
    } else if (cause->reason) {
        if (cause_is_behind_overhead(cause)) {
            add_wait_for_cpu(out, analysis, cause);
            buffer_printf(out, ", which ");
        }
        buffer_printf(out, reason_is_overhead(cause->reason) ? "runs " : "waits ");
        words_add_reason(out, (struct wait_reason){cause->reason, .subject = cause->subject,
                                                   .detail = cause->detail});
        if (cause->what == WHAT_DISK && !cause->subject &&
            trace_object(analysis->trace, cause->culprit.object)->kind == OBJECT_FILE)
            buffer_printf(out, ": %s", words_object_name(analysis, cause->culprit.object));
    } else if (cause->what == WHAT_RUNNING) {
        buffer_printf(out, "runs%s%s", cause->flags & CAUSE_ALONE ? " alone" : "",
                      cause->culprit.stack ? " in " : "");
        if (cause->culprit.stack)
            words_add_trail(out, analysis, cause->culprit.stack);
        if (cause->detail)
            buffer_printf(out, ", mostly in the kernel (%s)", cause->detail);
        return;
    } else if (cause->what == WHAT_CPU) {
        add_wait_for_cpu(out, analysis, cause);
    } else if (cause->flags & CAUSE_SET_ASIDE) {
        buffer_printf(out, "is idle, with the job put aside for something that is not seen");
        return;
    } else if (cause->culprit.object) {
        add_wait(out, analysis, cause);
    } else if (trace_is_task(analysis->trace, cause->culprit.thread)) {
        buffer_printf(out, "does something that was not seen");
    } else {
        buffer_printf(out, "is unseen, because events are missing");
    }
    /* Where a thread waits for its clients tells nothing. */
    if (!REASON_KINDS[cause->reason].for_work)
        words_add_at(out, analysis, cause->culprit.stack);
}

char *words_cause(const struct analysis *analysis, const struct cause *cause)
{
    struct buffer out = {0};
    if (!cause->culprit.thread) {
        buffer_printf(&out, "%s",
                      cause->flags & CAUSE_LEFT_OUT
                          ? "requests that were only counted, with none like them in detail"
                          : "smaller causes of this kind");
        return buffer_take(&out);
    }
    const bool is_own_wait = cause->waiter.thread == cause->culprit.thread &&
                             cause->waiter.object == cause->culprit.object;
    if (cause->peer)
        buffer_printf(&out, "in %s, ", cause->peer);
    if (cause->through == THROUGH_REQUEST)
        buffer_printf(&out, "queued while ");
    /* The lock itself comes last, where a narrow table cuts it off. */
    if (cause->through == THROUGH_LOCK && cause->waiter.thread && !is_own_wait)
        buffer_printf(&out, "locked out while ");
    words_add_culprit(&out, analysis, cause);
    buffer_printf(&out, " ");
    words_add_doing(&out, analysis, cause);
    if (cause->waiter.thread && !is_own_wait) {
        buffer_printf(&out, "; %s waits %s", words_party(analysis, cause->waiter).text,
                      cause->through == THROUGH_LOCK ? "" : "for it");
        if (cause->through == THROUGH_LOCK)
            words_add_lock(&out, analysis, cause->waiter.object);
        words_add_at(&out, analysis, cause->waiter.stack);
    }
    return buffer_take(&out);
}
