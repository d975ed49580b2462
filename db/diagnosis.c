#include "db/diagnosis.h"

#include "db/private.h"
#include "db/rows.h"

struct cause_row {
    struct cause cause;
    const char *text;
    int64_t jobs, slow_jobs;
    uint32_t finding; /* its id */
};

struct finding_row {
    enum finding_kind kind;
    const char *text;
    struct link evidence;
    struct finding finding;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is the name of one, for offsetof */
#define PARTY_FIELDS(record, member, prefix)                                                       \
    FIELD(record, member.thread, prefix "thread", VALUE_THREAD),                                   \
        FIELD(record, member.stack, prefix "stack", VALUE_STACK),                                  \
        FIELD(record, member.object, prefix "object", VALUE_OBJECT)

#define WORST_FIELDS(record, member)                                                               \
    ENUM_FIELD(record, member.kind, "worst_kind", STALL_KIND_NAMES, STALL_BUSY),                   \
        FIELD(record, member.thread, "worst_thread", VALUE_THREAD),                                \
        FIELD(record, member.object, "worst_object", VALUE_OBJECT),                                \
        FIELD(record, member.start, "worst_start_ns", VALUE_TIME),                                 \
        FIELD(record, member.end, "worst_end_ns", VALUE_TIME),                                     \
        FIELD(record, member.typical, "worst_typical_ns", VALUE_TIME)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct row_field CAUSE_FIELDS[] = {
    ENUM_FIELD(cause_row, cause.what, "what", WHAT_NAMES, WHAT_UNKNOWN),
    ENUM_FIELD(cause_row, cause.through, "through", THROUGH_NAMES, THROUGH_NOTHING),
    FIELD(cause_row, text, "text", VALUE_TEXT),
    FIELD(cause_row, cause.time, "time_ns", VALUE_TIME),
    FIELD(cause_row, cause.slow_time, "slow_ns", VALUE_TIME),
    FIELD(cause_row, jobs, "jobs", VALUE_TIME),
    FIELD(cause_row, slow_jobs, "slow_jobs", VALUE_TIME),
    FIELD(cause_row, cause.steps, "steps", VALUE_TIME),
    ENUM_FIELD(cause_row, cause.reason, "reason", REASON_KINDS, REASON_NONE),
    FIELD(cause_row, cause.subject, "subject", VALUE_TEXT),
    FIELD(cause_row, cause.detail, "detail", VALUE_TEXT),
    FIELD(cause_row, cause.peer, "peer", VALUE_TEXT),
    FIELD(cause_row, cause.flags, "flags", VALUE_UNSIGNED),
    PARTY_FIELDS(cause_row, cause.culprit, ""),
    PARTY_FIELDS(cause_row, cause.waiter, "waiter_"),
    PARTY_FIELDS(cause_row, cause.holder, "holder_"),
    FIELD(cause_row, cause.rival, "rival", VALUE_THREAD),
    FIELD(cause_row, cause.worst_time, "worst_ns", VALUE_TIME),
    WORST_FIELDS(cause_row, cause.worst),
    FIELD(cause_row, finding, "finding", VALUE_UNSIGNED),
};

static const char *const TARGET_NAMES[TARGET_COUNT] = {"nothing", "moment", "waking", "thread",
                                                       "object",  "part",   "source"};

static const struct row_field FINDING_FIELDS[] = {
    ENUM_FIELD(finding_row, kind, "kind", FINDING_KINDS, FINDING_UNEXPLAINED),
    FIELD(finding_row, finding.cost, "at_stake_ns", VALUE_TIME),
    FIELD(finding_row, text, "text", VALUE_TEXT),
    FIELD(finding_row, finding.inferred, "inferred", VALUE_BOOL),
    ENUM_FIELD(finding_row, evidence.target, "evidence", TARGET_NAMES, TO_NOTHING),
    FIELD(finding_row, evidence.from, "start_ns", VALUE_TIME),
    FIELD(finding_row, evidence.to, "end_ns", VALUE_TIME),
    FIELD(finding_row, evidence.thread, "thread", VALUE_THREAD),
    FIELD(finding_row, evidence.object, "object", VALUE_OBJECT),
    FIELD(finding_row, evidence.stack, "stack", VALUE_STACK),
    FIELD(finding_row, finding.labels, "labels", VALUE_UNSIGNED),
    FIELD(finding_row, finding.time, "time_ns", VALUE_TIME),
    FIELD(finding_row, finding.slow_time, "slow_ns", VALUE_TIME),
    FIELD(finding_row, finding.jobs, "jobs", VALUE_TIME),
    FIELD(finding_row, finding.each, "each_ns", VALUE_TIME),
    FIELD(finding_row, finding.worst_delay, "worst_ns", VALUE_TIME),
    WORST_FIELDS(finding_row, finding.worst),
};

static const struct row_field FACT_FIELDS[] = {
    FIELD(fact, finding, "finding", VALUE_UNSIGNED),
    ENUM_FIELD(fact, kind, "kind", FACT_KIND_NAMES, FACT_STUCK),
    PARTY_FIELDS(fact, party, ""),
    FIELD(fact, other, "other_thread", VALUE_THREAD),
    FIELD(fact, third, "third_thread", VALUE_THREAD),
    FIELD(fact, peer, "endpoint", VALUE_ENDPOINT),
    FIELD(fact, time, "time_ns", VALUE_TIME),
    FIELD(fact, other_time, "other_ns", VALUE_TIME),
    FIELD(fact, count, "count", VALUE_TIME),
    FIELD(fact, among, "among", VALUE_TIME),
    FIELD(fact, amount, "amount", VALUE_TIME),
    ENUM_FIELD(fact, wait, "network_wait", NETWORK_WAITS, NETWORK_NONE),
};

static const struct row_field SERVICE_FIELDS[] = {
    FIELD(service_total, service, "endpoint", VALUE_ENDPOINT),
    FIELD(service_total, requests, "requests", VALUE_TIME),
    FIELD(service_total, time, "time_ns", VALUE_TIME),
    FIELD(service_total, p50, "p50_ns", VALUE_TIME),
    FIELD(service_total, p99, "p99_ns", VALUE_TIME),
    FIELD(service_total, max, "max_ns", VALUE_TIME),
    FIELD(service_total, slow_from, "slow_from_ns", VALUE_TIME),
    FIELD(service_total, blurred, "blurred", VALUE_TIME),
    FIELD(service_total, arrivals_unseen, "arrivals_unseen", VALUE_TIME),
    FIELD(service_total, inner, "inner_requests", VALUE_TIME),
    FIELD(service_total, standing, "standing", VALUE_TIME),
    FIELD(service_total, unframed, "unframed", VALUE_TIME),
    FIELD(service_total, streams, "slow_streams", VALUE_TIME),
    FIELD(service_total, longest_stream, "longest_stream_ns", VALUE_TIME),
    FIELD(service_total, seen, "seen", VALUE_TIME),
    FIELD(service_total, is_estimate, "estimated", VALUE_BOOL),
};

static const struct row_field PEER_FIELDS[] = {
    FIELD(peer_total, peer, "endpoint", VALUE_ENDPOINT),
    FIELD(peer_total, calls, "calls", VALUE_TIME),
    FIELD(peer_total, time, "time_ns", VALUE_TIME),
    FIELD(peer_total, p50, "p50_ns", VALUE_TIME),
    FIELD(peer_total, p99, "p99_ns", VALUE_TIME),
    FIELD(peer_total, max, "max_ns", VALUE_TIME),
};

static const struct row_field HANDLER_FIELDS[] = {
    FIELD(handler_total, handler, "stack", VALUE_STACK),
    FIELD(handler_total, service, "endpoint", VALUE_ENDPOINT),
    FIELD(handler_total, requests, "requests", VALUE_TIME),
    FIELD(handler_total, time, "time_ns", VALUE_TIME),
    FIELD(handler_total, p50, "p50_ns", VALUE_TIME),
    FIELD(handler_total, p99, "p99_ns", VALUE_TIME),
    FIELD(handler_total, max, "max_ns", VALUE_TIME),
    WORST_FIELDS(handler_total, slowest),
};

static const struct row_field SET_ASIDE_FIELDS[] = {
    FIELD(set_aside_connection, service, "endpoint", VALUE_ENDPOINT),
    FIELD(set_aside_connection, number, "connection", VALUE_TIME),
    ENUM_FIELD(set_aside_connection, framing, "kind", FRAMING_NAMES, FRAMING_STANDING),
};

static const struct row_field JOB_TOTAL_FIELDS[] = {
    ENUM_FIELD(diagnosis, lead, "kind", JOB_KIND_NAMES, JOB_CYCLE),
    FIELD(diagnosis, jobs, "jobs", VALUE_TIME),
    FIELD(diagnosis, slow_jobs, "slow_jobs", VALUE_TIME),
    FIELD(diagnosis, time, "time_ns", VALUE_TIME),
    FIELD(diagnosis, slow_time, "slow_ns", VALUE_TIME),
    FIELD(diagnosis, unknown_time, "unknown_ns", VALUE_TIME),
    FIELD(diagnosis, walked_jobs, "walked_jobs", VALUE_TIME),
    FIELD(diagnosis, longest_unwalked, "longest_unwalked_ns", VALUE_TIME),
};

static const struct row_field BUDGET_FIELDS[] = {
    FIELD(cpu_budget, work, "work_ns", VALUE_TIME),
    FIELD(cpu_budget, overhead, "overhead_ns", VALUE_TIME),
    FIELD(cpu_budget, idle, "idle_ns", VALUE_TIME),
    FIELD(cpu_budget, others, "others_ns", VALUE_TIME),
    FIELD(cpu_budget, unsampled, "unsampled_ns", VALUE_TIME),
};

static const struct row_field OVERHEAD_FIELDS[] = {
    ENUM_FIELD(overhead, reason, "reason", REASON_KINDS, REASON_NONE),
    FIELD(overhead, subject, "subject", VALUE_TEXT),
    FIELD(overhead, time, "time_ns", VALUE_TIME),
    FIELD(overhead, thread, "thread", VALUE_THREAD),
    FIELD(overhead, stack, "stack", VALUE_STACK),
    FIELD(overhead, object, "object", VALUE_OBJECT),
};

static const struct row_field SITE_FIELDS[] = {
    FIELD(wait_site, thread, "thread", VALUE_THREAD),
    FIELD(wait_site, stack, "stack", VALUE_STACK),
    FIELD(wait_site, object, "object", VALUE_OBJECT),
    ENUM_FIELD(wait_site, role, "role", SITE_ROLE_NAMES, SITE_PLAIN),
    FIELD(wait_site, by_timer, "by_timer", VALUE_BOOL),
};

static const struct row_table CAUSES = ROW_TABLE("causes", cause_row, CAUSE_FIELDS);
static const struct row_table FINDINGS = ROW_TABLE("findings", finding_row, FINDING_FIELDS);
static const struct row_table FINDING_PARTS = ROW_TABLE("finding_causes", cause_row, CAUSE_FIELDS);
static const struct row_table FACTS = ROW_TABLE("finding_facts", fact, FACT_FIELDS);
static const struct row_table SERVICES = ROW_TABLE("services", service_total, SERVICE_FIELDS);
static const struct row_table PEERS = ROW_TABLE("peers", peer_total, PEER_FIELDS);
static const struct row_table HANDLERS = ROW_TABLE("handlers", handler_total, HANDLER_FIELDS);
static const struct row_table SET_ASIDE =
    ROW_TABLE("set_aside", set_aside_connection, SET_ASIDE_FIELDS);
static const struct row_table JOB_TOTALS = ROW_TABLE("job_totals", diagnosis, JOB_TOTAL_FIELDS);
static const struct row_table BUDGET = ROW_TABLE("cpu_budget", cpu_budget, BUDGET_FIELDS);
static const struct row_table OVERHEAD = ROW_TABLE("overhead", overhead, OVERHEAD_FIELDS);
static const struct row_table SITES = ROW_TABLE("wait_sites", wait_site, SITE_FIELDS);

static struct cause_row row_of(const struct cause *cause, const char *text, uint32_t finding)
{
    return (struct cause_row){*cause, text, cause_jobs(cause), (int64_t)(cause->slow_jobs + 0.5),
                              finding};
}

void store_save_diagnosis(struct store *store, const struct diagnosis *diagnosis,
                          struct diagnosis_texts texts)
{
    VEC(struct cause_row) causes = {0};
    VEC(struct finding_row) findings = {0};
    for (size_t i = 0; i < diagnosis->causes.count; i++)
        VEC_PUSH(&causes, row_of(&diagnosis->causes.items[i], texts.causes[i], 0));
    rows_save(store, &CAUSES, causes.items, causes.count);

    causes.count = 0;
    VEC_EACH (finding, &diagnosis->findings) {
        VEC_PUSH(&findings,
                 (struct finding_row){finding_kind_of(finding), texts.findings[findings.count],
                                      finding_link(finding), *finding});
        for (size_t i = 0; i < finding->cause_count; i++)
            VEC_PUSH(&causes, row_of(&finding->causes[i], NULL, (uint32_t)findings.count));
    }
    rows_save(store, &FINDINGS, findings.items, findings.count);
    rows_save(store, &FINDING_PARTS, causes.items, causes.count);
    rows_save(store, &FACTS, diagnosis->facts.items, diagnosis->facts.count);
    rows_save(store, &SERVICES, diagnosis->services.items, diagnosis->services.count);
    rows_save(store, &PEERS, diagnosis->peers.items, diagnosis->peers.count);
    rows_save(store, &HANDLERS, diagnosis->handlers.items, diagnosis->handlers.count);
    rows_save(store, &JOB_TOTALS, diagnosis, 1);
    rows_save(store, &BUDGET, &diagnosis->budget, 1);
    rows_save(store, &OVERHEAD, diagnosis->budget.parts.items, diagnosis->budget.parts.count);
    VEC_FREE(&causes);
    VEC_FREE(&findings);
}

static void load_causes(struct store *store, const struct row_table *table,
                        struct diagnosis *diagnosis)
{
    VEC(struct cause_row) rows = {0};
    ROWS_ALLOCATE(store, table, &rows, 0);
    rows_load(store, table, rows.items, rows.count);
    VEC_EACH (row, &rows) {
        row->cause.jobs = (double)row->jobs;
        row->cause.slow_jobs = (double)row->slow_jobs;
        struct finding *finding = row->finding - 1 < diagnosis->findings.count
                                      ? &diagnosis->findings.items[row->finding - 1]
                                      : NULL;
        if (table == &CAUSES)
            VEC_PUSH(&diagnosis->causes, row->cause);
        else if (finding && finding->cause_count < FINDING_CAUSES)
            finding->causes[finding->cause_count++] = row->cause;
    }
    VEC_FREE(&rows);
}

void store_load_diagnosis(struct store *store, struct diagnosis *diagnosis)
{
    VEC(struct finding_row) findings = {0};
    *diagnosis = (struct diagnosis){0};
    rows_load(store, &JOB_TOTALS, diagnosis, 1);
    rows_load(store, &BUDGET, &diagnosis->budget, 1);
    ROWS_ALLOCATE(store, &OVERHEAD, &diagnosis->budget.parts, 0);
    rows_load(store, &OVERHEAD, diagnosis->budget.parts.items, diagnosis->budget.parts.count);
    ROWS_ALLOCATE(store, &FINDINGS, &findings, 0);
    rows_load(store, &FINDINGS, findings.items, findings.count);
    VEC_EACH (row, &findings)
        VEC_PUSH(&diagnosis->findings, row->finding);
    VEC_FREE(&findings);
    load_causes(store, &CAUSES, diagnosis);
    load_causes(store, &FINDING_PARTS, diagnosis);
    ROWS_ALLOCATE(store, &FACTS, &diagnosis->facts, 0);
    rows_load(store, &FACTS, diagnosis->facts.items, diagnosis->facts.count);
    ROWS_ALLOCATE(store, &SERVICES, &diagnosis->services, 0);
    rows_load(store, &SERVICES, diagnosis->services.items, diagnosis->services.count);
    ROWS_ALLOCATE(store, &PEERS, &diagnosis->peers, 0);
    rows_load(store, &PEERS, diagnosis->peers.items, diagnosis->peers.count);
    ROWS_ALLOCATE(store, &HANDLERS, &diagnosis->handlers, 0);
    rows_load(store, &HANDLERS, diagnosis->handlers.items, diagnosis->handlers.count);
}

void store_save_set_aside(struct store *store, const struct set_aside_connections *connections)
{
    rows_save(store, &SET_ASIDE, connections->items, connections->count);
}

void store_load_set_aside(struct store *store, struct set_aside_connections *connections)
{
    ROWS_ALLOCATE(store, &SET_ASIDE, connections, 0);
    rows_load(store, &SET_ASIDE, connections->items, connections->count);
}

void store_save_sites(struct store *store, const struct wait_sites *sites)
{
    rows_save(store, &SITES, sites->items, sites->count);
}

void store_load_sites(struct store *store, struct wait_sites *sites)
{
    ROWS_ALLOCATE(store, &SITES, sites, 0);
    rows_load(store, &SITES, sites->items, sites->count);
}
