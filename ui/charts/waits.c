#include "ui/charts/waits.h"

#include "base/text.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/why/playback.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/charts/network_roles.h"

/* A handle that is a long name is shortened, but to no less than this. */
#define HANDLE_CELLS 14
/* Of the ways to label a wait, so many of the longest need a space at each end. */
#define PADDED_LABELS 3
#define ENDPOINTS_SEARCHED 256
/* A wait lasts a thread's whole life if it leaves less than this fraction of it. */
#define LIFE_FRACTION 20

/* ROLE_COUNT for a reason that says no more than the object does. */
static enum role role_of_reason(enum reason_kind kind)
{
    static const enum role ROLES[WHAT_COUNT] = {
        [WHAT_PEER] = ROLE_PEER,         [WHAT_DISK] = ROLE_DISK,
        [WHAT_MEMORY] = ROLE_MEMORY,     [WHAT_KERNEL_LOCK] = ROLE_KERNEL_LOCK,
        [WHAT_QUOTA] = ROLE_QUOTA,       [WHAT_COLLECTOR] = ROLE_COLLECTOR,
        [WHAT_KERNEL] = ROLE_KERNEL_WAIT};
    if (REASON_KINDS[kind].what == WHAT_NETWORK)
        return network_role(kind);
    const enum role role = kind == REASON_DNS ? ROLE_DNS : ROLES[REASON_KINDS[kind].what];
    return REASON_KINDS[kind].for_work ? ROLE_IDLE : role ? role : ROLE_COUNT;
}

/* A pool's spare thread waits once, and is woken only to exit. That shows no habit, but is idle. */
static bool is_never_given_work(const struct analysis *analysis, thread_id id,
                                const struct slice *wait)
{
    const struct thread *thread = trace_thread(analysis->trace, id);
    const nanos life = thread->end - thread->start;
    return thread->exited && wait->ended_by == WAKE_THREAD &&
           trace_process(analysis->trace, thread->process)->main != id &&
           life - (wait->end - wait->since) < life / LIFE_FRACTION &&
           object_kind_has(trace_object(analysis->trace, wait->object)->kind, TRAIT_BRINGS_WORK);
}

enum role waits_role(const struct analysis *analysis, thread_id thread, const struct slice *wait)
{
    const enum role of_reason = role_of_reason(sites_reason(analysis, wait).kind);
    if (of_reason != ROLE_COUNT)
        return of_reason;
    if (sites_is_lock(analysis, thread, wait))
        return ROLE_LOCK_WAIT;
    if (thread &&
        (sites_is_for_work(analysis, thread, wait) || is_never_given_work(analysis, thread, wait)))
        return ROLE_IDLE;
    return trace_object(analysis->trace, wait->object)->kind == OBJECT_SLEEP ? ROLE_SLEEP
                                                                             : ROLE_WAIT;
}

/* The program that serves the address; NULL if that is not known. */
static const char *program_at(const struct trace *trace, const char *address)
{
    for (size_t id = 1; id < MIN(trace->endpoints.count, ENDPOINTS_SEARCHED); id++) {
        const struct endpoint *endpoint = trace_endpoint(trace, (endpoint_id)id);
        const thread_id main = trace_process(trace, endpoint->process)->main;
        if (main && strcmp(names_text(&trace->names, endpoint->name), address) == 0)
            return trace_thread_name(trace, main);
    }
    return NULL;
}

struct wait_look waits_look(const struct analysis *analysis, thread_id thread,
                            const struct slice *wait)
{
    const struct object *object = trace_object(analysis->trace, wait->object);
    const struct wait_reason reason = sites_reason(analysis, wait);
    struct wait_look look = {.role = waits_role(analysis, thread, wait)};
    if (look.role == ROLE_IDLE && !object_is_join(object))
        return look;
    look.name = label("%s", words_object_name(analysis, wait->object));
    look.handle = words_handle(analysis, wait->object);
    if (reason.subject && role_of_reason(reason.kind) != ROLE_COUNT) {
        const char *program =
            look.role == ROLE_PEER ? program_at(analysis->trace, reason.subject) : NULL;
        look.name =
            program ? label("%s at %s", program, reason.subject) : label("%s", reason.subject);
        look.handle = label("%s", program ? program : reason.subject);
    } else if (look.role == ROLE_LOCK_WAIT && !object_is_lock(object) && !object_is_futex(object)) {
        look.name = words_lock(analysis, wait);
        look.handle = label("a lock");
    }
    return look;
}

enum role waits_role_of_runnable(const struct analysis *analysis, const struct slice *slice,
                                 enum role usual)
{
    static const enum role ROLES[REASON_KIND_COUNT] = {[REASON_QUOTA] = ROLE_QUOTA,
                                                       [REASON_STEAL] = ROLE_STEAL,
                                                       [REASON_INTERRUPTS] = ROLE_INTERRUPTS,
                                                       [REASON_IDLE_CPU] = ROLE_IDLE_CPU};
    const enum role role = ROLES[reasons_get(&analysis->trace->reasons, slice->reason).kind];
    return role ? role : usual;
}

/* The wait that fills a cell, with its end and its ending taken from its last part. */
static struct slice wait_in(const struct analysis *analysis, const struct axis *axis,
                            thread_id thread, int cell, nanos *part_end)
{
    const nanos born = trace_thread(analysis->trace, thread)->start;
    struct slice part = {0};
    store_slice_at(analysis->store, track_of_thread(thread),
                   MAX(axis->from + axis->step * cell, born), &part);
    struct slice whole = playback_last_part(analysis, thread, &part);
    whole.since = MIN(whole.since, part.since);
    whole.stack = whole.stack ? whole.stack : part.stack;
    *part_end = part.end;
    return whole;
}

/* A wait that was interrupted and taken up again has one label across all its parts. */
struct wait_label {
    struct slice wait;
    struct wait_look look;
    int first, end; /* cells */
};

/* Who the wait comes down to, in words and in brief; both "" if that is no thread of the program.
 */
struct blame {
    struct label words, brief;
};

static struct blame blame_of(const struct analysis *analysis, const struct wait_label *pending)
{
    const struct slice *wait = &pending->wait;
    const thread_id thread = wait->waker ? wait->waker : wait->holder;
    const bool is_lock =
        pending->look.role == ROLE_LOCK_WAIT || pending->look.role == ROLE_KERNEL_LOCK;
    if (!thread || !analysis->program.members[thread] || pending->look.role == ROLE_IDLE ||
        wait->flags & SLICE_INFERRED)
        return (struct blame){0};
    const struct thread *other = trace_thread(analysis->trace, thread);
    const char *verb = !wait->waker ? "held" : is_lock ? "released" : "woken";
    const struct label who = words_thread(analysis, thread);
    return (struct blame){label(", %s by %s", verb, who.text), analysis->namesakes[other->name]
                                                                   ? label(", by %d", other->tid)
                                                                   : label(", by %s", who.text)};
}

static void draw_wait_label(const struct analysis *analysis, const struct axis *axis, int y,
                            thread_id thread, const struct wait_label *pending)
{
    const struct wait_look *look = &pending->look;
    const int room = pending->end - pending->first - 4;
    /* A parent's wait for its children tells nothing that the rows of those do not. */
    if (room < 0 || !*look->name.text ||
        !filter_has_object(&analysis->filter, pending->wait.object) ||
        trace_object(analysis->trace, pending->wait.object)->kind == OBJECT_CHILD)
        return;
    /* Its earlier parts may be out of sight. */
    const nanos since = pending->first == 0 && look->role == ROLE_LOCK_WAIT
                            ? whole_waits_first_began(analysis, thread, &pending->wait)
                            : pending->wait.since;
    const struct label length = label(", %s", nanos_span(pending->wait.end - since).text);
    const struct blame blame = blame_of(analysis, pending);
    const struct label handle = shorten_name(look->handle.text, MAX(room / 2, HANDLE_CELLS));
    const struct label texts[] = {
        label("%s%s%s", look->name.text, length.text, blame.words.text),
        label("%s%s%s", handle.text, length.text, blame.words.text),
        label("%s%s%s", handle.text, length.text, blame.brief.text),
        label("%s%s", handle.text, blame.brief.text),
        /* The glyphs say that much already. */
        strcmp(handle.text, "a lock") == 0 && *blame.brief.text ? label("%s", blame.brief.text + 2)
                                                                : handle,
    };
    size_t chosen = 0;
    while (chosen < COUNT_OF(texts) &&
           text_width(texts[chosen].text) > room + (chosen < PADDED_LABELS ? 0 : 2))
        chosen++;
    const char *text = chosen < COUNT_OF(texts) ? texts[chosen].text : look->handle.text;
    axis_draw_label(axis, y, pending->first, pending->end, theme_style(look->role), text, text);
}

void waits_draw(const struct analysis *analysis, const struct axis *axis, int y, thread_id thread,
                const struct state_times *cells)
{
    struct wait_label pending = {0};
    for (int cell = 0; cell < axis->cells;) {
        nanos part_end = 0;
        const struct slice wait = cells_only_wait(&cells[cell])
                                      ? wait_in(analysis, axis, thread, cell, &part_end)
                                      : (struct slice){0};
        if (wait.state != STATE_WAITING) {
            cell++;
            continue;
        }
        if (pending.first == pending.end || wait.end != pending.wait.end) {
            draw_wait_label(analysis, axis, y, thread, &pending);
            pending = (struct wait_label){wait, waits_look(analysis, thread, &wait), cell, cell};
        }
        /* Under a lock filter, other waits fade into the background. */
        const enum role role = pending.look.role;
        const bool wanted = filter_has_object(&analysis->filter, wait.object);
        do
            draw_cell(y, axis->left + cell++, wanted ? role : ROLE_FAINT, theme_glyph(role));
        while (cell < axis->cells && cells_only_wait(&cells[cell]) &&
               axis_time(axis, cell) < part_end);
        pending.end = cell;
    }
    draw_wait_label(analysis, axis, y, thread, &pending);
}
