#include "importers/go/sites.h"

#include <string.h>

#include "model/runtimes/runtimes.h"

/* In place of the name of a reason. */
#define SCOPE_SYSTEM_CALL UINT32_MAX

/* The first row decides of which a function is in the stack, or else the first with Go's reason. A
 * goroutine that waited when the trace began has no reason, and some have no stack either. */
static const struct wait_rule {
    const char *const *functions;
    const char *reason;
    enum object_kind kind;
    const char *noun;
} RULES[] = {
    {PATTERNS("sync.(?RWMutex).*ock"), .kind = OBJECT_RWLOCK, .noun = "rwlock"},
    {PATTERNS("sync.(?Mutex).Lock"), .kind = OBJECT_MUTEX, .noun = "mutex"},
    {PATTERNS("sync.(?WaitGroup).Wait"), .kind = OBJECT_WAIT_GROUP, .noun = "wait group"},
    {PATTERNS("sync.(?Cond).Wait"), "sync.(*Cond).Wait", OBJECT_CONDITION, "condition"},
    {PATTERNS("time.Sleep"), "sleep", OBJECT_SLEEP, "timer"},
    {PATTERNS("internal/poll.(?fdMutex).*"), .kind = OBJECT_MUTEX, .noun = "descriptor's lock"},
    {PATTERNS("internal/poll.(?FD).*"), "network", OBJECT_SOCKET, "the network"},
    {PATTERNS("database/sql.(?DB).conn"), .kind = OBJECT_POOL, .noun = "pool"},
    {PATTERNS("*/semaphore.(?Weighted).Acquire"), .kind = OBJECT_SEMAPHORE, .noun = "semaphore"},
    {PATTERNS("runtime.chansend*"), "chan send", OBJECT_CHANNEL, "channel send"},
    {PATTERNS("runtime.chanrecv*"), "chan receive", OBJECT_CHANNEL, "channel receive"},
    {PATTERNS("runtime.selectgo", "runtime.block"), "select", OBJECT_SELECT, "select"},
    {NULL, "forever", OBJECT_SELECT, "select"},
    {NULL, "sync", OBJECT_SEMAPHORE, "semaphore"},
    {NULL, NULL, OBJECT_FUTEX, "something"},
};

static const char *function_of(const struct trace *trace, stack_id stack)
{
    return names_text(&trace->names, stacks_frame(&trace->stacks, stack)->function);
}

static bool has_frame(const struct trace *trace, stack_id stack, const char *const *functions)
{
    for (; stack; stack = stacks_frame(&trace->stacks, stack)->caller)
        if (runtime_matches_any(functions, function_of(trace, stack)))
            return true;
    return false;
}

static enum go_phase phase_of(const struct trace *trace, stack_id stack)
{
    if (has_frame(trace, stack, PATTERNS("net/http.serverHandler.ServeHTTP")))
        return GO_PHASE_HANDLING;
    if (has_frame(trace, stack, PATTERNS("net/http.(?response).finishRequest")))
        return GO_PHASE_FINISHING;
    /* Between two requests, the loop itself peeks at the next one's first bytes. */
    const bool reads = has_frame(trace, stack, PATTERNS("net/http.(?connReader).Read")) &&
                       has_frame(trace, stack, PATTERNS("net/http.(?conn).serve"));
    return reads ? GO_PHASE_READING : GO_PHASE_OTHER;
}

static enum go_service service_of(const char *entry)
{
    if (runtime_matches("net/http.(?conn).serve", entry))
        return GO_SERVICE_HTTP;
    if (runtime_matches("*http2*erverConn).runHandler", entry))
        return GO_SERVICE_HTTP2;
    return runtime_matches("*/grpc.(?Server).serveStreams.func*.*", entry) ? GO_SERVICE_GRPC
                                                                           : GO_SERVICE_NONE;
}

static struct go_site describe(struct trace *trace, stack_id stack)
{
    struct go_site site = {true, .is_runtimes = true, .phase = phase_of(trace, stack)};
    struct frame entry = {0};
    for (stack_id frame = stack; frame; frame = stacks_frame(&trace->stacks, frame)->caller) {
        const char *function = function_of(trace, frame);
        site.is_runtimes &= runtime_matches_any(
            PATTERNS("runtime.*", "runtime/*", "os/signal.*", "time.Sleep", "unique.*"), function);
        site.is_collector |=
            runtime_matches_any(PATTERNS("runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*",
                                         "runtime.gcStart", "runtime.gcMarkDone", "runtime.GC"),
                                function);
        site.calls_c |= runtime_matches_any(PATTERNS("runtime.cgocall", "*._Cfunc_*"), function);
        site.ends_network_wait |= runtime_matches_any(
            PATTERNS("internal/poll.(?pollDesc).evict", "internal/poll.setDeadlineImpl"), function);
        const bool is_beneath_entry =
            runtime_matches_any(PATTERNS("runtime.goexit", "runtime.main"), function);
        entry = is_beneath_entry ? entry : *stacks_frame(&trace->stacks, frame);
    }
    site.entry = entry.function;
    site.entry_frame =
        stacks_add(&trace->stacks, &(struct frame){.function = entry.function, .file = entry.file});
    site.service = service_of(names_text(&trace->names, site.entry));
    return site;
}

struct go_site go_sites_find(struct go_sites *sites, stack_id stack)
{
    while (sites->sites.count <= stack)
        VEC_PUSH(&sites->sites, (struct go_site){0});
    if (stack && !sites->sites.items[stack].is_known)
        sites->sites.items[stack] = describe(sites->trace, stack);
    return sites->sites.items[stack];
}

/* The innermost frame of the user's, or failing that of a package's. */
static stack_id place_of(const struct trace *trace, stack_id stack)
{
    const stack_id site = stacks_site(&trace->stacks, &trace->names, stack);
    stack_id users = site;
    while (users && !stacks_is_users(&trace->stacks, &trace->names, users))
        users = stacks_frame(&trace->stacks, users)->caller;
    return users ? users : site;
}

/* With a stack, it is named by the place that waits. */
static object_id object_of(struct go_sites *sites, enum object_kind kind, const char *noun,
                           stack_id stack)
{
    struct trace *trace = sites->trace;
    const stack_id place = stack ? place_of(trace, stack) : 0;
    const name_id name = names_intern(
        &trace->names,
        place ? label("%s in %s", noun, stacks_describe(&trace->stacks, &trace->names, place).text)
                    .text
              : noun);
    object_id id = map_get(&sites->object_by_name, kind, name);
    if (!id) {
        id = trace_object_limit(trace);
        VEC_PUSH(&trace->objects,
                 (struct object){.process = sites->process,
                                 .name = name,
                                 .stack = stack,
                                 .kind = kind,
                                 .released_by_waiters = object_kind_has(kind, TRAIT_LOCK)});
        map_put(&sites->object_by_name, kind, name, id);
    }
    return id;
}

static reason_id reason_of(struct go_sites *sites, enum reason_kind kind, const char *subject)
{
    struct trace *trace = sites->trace;
    return reasons_add(&trace->reasons,
                       (struct reason){kind, .subject = names_intern(&trace->names, subject)});
}

struct go_wait go_sites_idle(struct go_sites *sites)
{
    return (struct go_wait){object_of(sites, OBJECT_CONDITION, "work", 0),
                            reason_of(sites, REASON_HOUSEKEEPING, ""), .kind = OBJECT_CONDITION};
}

static const struct wait_rule *rule_of(const struct trace *trace, stack_id stack,
                                       const char *reason)
{
    const struct wait_rule *last = &RULES[COUNT_OF(RULES) - 1];
    for (const struct wait_rule *rule = RULES; rule < last; rule++)
        if (has_frame(trace, stack, rule->functions))
            return rule;
    for (const struct wait_rule *rule = RULES; rule < last; rule++)
        if (rule->reason && strcmp(rule->reason, reason) == 0)
            return rule;
    return last;
}

/* Whether the wait for the network is one for a new connection or a new request. */
static bool awaits_client(struct go_sites *sites, stack_id stack)
{
    return go_sites_find(sites, stack).phase == GO_PHASE_READING ||
           has_frame(sites->trace, stack,
                     PATTERNS("internal/poll.(?FD).Accept", "net/http.(?connReader).backgroundRead",
                              "*http2*erverConn).readFrames", "*.(?http2Server).HandleStreams"));
}

static struct go_wait describe_wait(struct go_sites *sites, stack_id stack, const char *reason)
{
    const struct go_site site = go_sites_find(sites, stack);
    if (site.is_runtimes)
        return go_sites_idle(sites);
    if (site.is_collector)
        return (struct go_wait){object_of(sites, OBJECT_CONDITION, "the collector", 0),
                                reason_of(sites, REASON_COLLECTOR, "Go"), .kind = OBJECT_CONDITION};
    const struct wait_rule *rule = rule_of(sites->trace, stack, reason);
    const bool is_anywhere = rule->kind == OBJECT_SLEEP || rule->kind == OBJECT_SOCKET;
    struct go_wait wait = {object_of(sites, rule->kind, rule->noun, is_anywhere ? 0 : stack),
                           .kind = rule->kind};
    if (rule->kind == OBJECT_SOCKET && awaits_client(sites, stack))
        wait.reason = reason_of(sites, REASON_CLIENT, "");
    return wait;
}

static call_id call_named(struct go_sites *sites, const char *text)
{
    struct trace *trace = sites->trace;
    const name_id name = names_intern(&trace->names, text);
    if (!map_get(&sites->call_by_name, 0, name) && trace->calls.count < UINT16_MAX) {
        map_put(&sites->call_by_name, 0, name, (uint32_t)trace->calls.count);
        VEC_PUSH(&trace->calls, name);
    }
    return (call_id)map_get(&sites->call_by_name, 0, name);
}

static struct go_wait describe_system_call(struct go_sites *sites, stack_id stack)
{
    const struct trace *trace = sites->trace;
    stack_id named = stack;
    while (named &&
           runtime_matches_any(PATTERNS("runtime.*", "*.Syscall*"), function_of(trace, named)))
        named = stacks_frame(&trace->stacks, named)->caller;
    const struct label name = label("%s", named ? function_of(trace, named) : "a system call");
    struct go_wait wait = {.call = named ? call_named(sites, name.text) : 0,
                           .kind = OBJECT_SYSCALL};
    if (runtime_matches_any(PATTERNS("*.Fsync", "*.Fdatasync"), name.text))
        wait.reason = reason_of(sites, REASON_DISK_SYNC, "");
    else if (has_frame(trace, stack, PATTERNS("os.(?Process).Wait")))
        wait.kind = OBJECT_CHILD;
    wait.object = object_of(sites, wait.kind, name.text, 0);
    return wait;
}

static struct go_wait find_wait(struct go_sites *sites, stack_id stack, uint32_t scope)
{
    const uint32_t known = map_get(&sites->wait_by_stack, scope, stack);
    if (known)
        return sites->waits.items[known - 1];
    const struct go_wait wait =
        scope == SCOPE_SYSTEM_CALL
            ? describe_system_call(sites, stack)
            : describe_wait(sites, stack, names_text(&sites->trace->names, scope));
    VEC_PUSH(&sites->waits, wait);
    map_put(&sites->wait_by_stack, scope, stack, (uint32_t)sites->waits.count);
    return wait;
}

struct go_wait go_sites_wait(struct go_sites *sites, stack_id stack, name_id reason)
{
    return find_wait(sites, stack, reason);
}

struct go_wait go_sites_system_call(struct go_sites *sites, stack_id stack)
{
    return find_wait(sites, stack, SCOPE_SYSTEM_CALL);
}

void go_sites_free(struct go_sites *sites)
{
    VEC_FREE(&sites->sites);
    VEC_FREE(&sites->waits);
    map_free(&sites->wait_by_stack);
    map_free(&sites->object_by_name);
    map_free(&sites->call_by_name);
}
