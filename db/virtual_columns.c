#include "db/virtual.h"

static void give_id(sqlite3_context *result, uint32_t id)
{
    if (id)
        sqlite3_result_int64(result, id);
}

static void give_text(sqlite3_context *result, const char *text)
{
    if (*text)
        sqlite3_result_text(result, text, -1, SQLITE_TRANSIENT);
}

static void give_frame(sqlite3_context *result, const struct trace *trace, stack_id frame)
{
    if (frame)
        give_text(result, stacks_describe(&trace->stacks, &trace->names, frame).text);
}

static void read_thread(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->thread);
}

static void read_tid(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, trace_thread(row->trace, row->thread)->tid);
}

static void read_name(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, trace_thread_name(row->trace, row->thread));
}

static void read_start(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->slice.start);
}

static void read_end(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->slice.end);
}

static void read_duration(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->slice.end - row->slice.start);
}

static void read_state(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, STATE_NAMES[row->slice.state]);
}

static void read_behaviour(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, BEHAVIOUR_NAMES[row->slice.state]);
}

static void read_cpu(sqlite3_context *result, const struct virtual_row *row)
{
    if (row->slice.state == STATE_RUNNING && row->slice.cpu != UINT16_MAX)
        sqlite3_result_int64(result, row->slice.cpu);
}

static void read_object(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, row->slice.object);
}

static void read_object_name(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, trace_object_name(row->trace, row->slice.object));
}

static void read_waker(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, row->slice.waker);
}

static void read_waker_name(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, trace_thread_name(row->trace, row->slice.waker));
}

static void read_ended_by(sqlite3_context *result, const struct virtual_row *row)
{
    if (row->slice.state == STATE_WAITING)
        give_text(result, WAKE_SOURCE_NAMES[row->slice.ended_by]);
}

static void read_certainty(sqlite3_context *result, const struct virtual_row *row)
{
    if (row->slice.state == STATE_WAITING)
        give_text(result, slice_certainty(&row->slice));
}

static void read_stack(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, row->slice.stack);
}

static void read_site(sqlite3_context *result, const struct virtual_row *row)
{
    give_frame(result, row->trace,
               stacks_site(&row->trace->stacks, &row->trace->names, row->slice.stack));
}

static void read_reason(sqlite3_context *result, const struct virtual_row *row)
{
    if (row->slice.reason)
        give_text(result,
                  REASON_KINDS[reasons_get(&row->trace->reasons, row->slice.reason).kind].name);
}

static void read_reason_subject(sqlite3_context *result, const struct virtual_row *row)
{
    const struct reason reason = reasons_get(&row->trace->reasons, row->slice.reason);
    give_text(result, names_text(&row->trace->names, reason.subject));
}

static void read_span(sqlite3_context *result, const struct virtual_row *row)
{
    give_frame(result, row->trace, row->slice.stack);
}

static void read_number(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->slice.number);
}

static void read_job_id(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->job_id);
}

static void read_service(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result,
              names_text(&row->trace->names, trace_endpoint(row->trace, row->job->service)->name));
}

static void read_queued(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->job->taken - row->job->start);
}

static void read_first_thread(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, row->job->first_thread);
}

static void read_task(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, job_task(row->job));
}

static void read_uncounted(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int(result, !!(row->job->flags & JOB_UNCOUNTED));
}

static void read_call_count(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, job_count_calls(row->job));
}

static void read_unfinished(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, (row->job->flags & JOB_UNFINISHED) != 0);
}

static void read_arrival_unseen(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, (row->job->flags & JOB_ARRIVAL_UNSEEN) != 0);
}

static void read_blurred(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, (row->job->flags & JOB_BLURRED) != 0);
}

static void read_peer(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result,
              names_text(&row->trace->names, trace_endpoint(row->trace, row->call->peer)->name));
}

static void read_answerer(sqlite3_context *result, const struct virtual_row *row)
{
    give_id(result, row->call->answerer);
}

static void read_inferred(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->call->inferred);
}

static void read_handshake(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->call->is_handshake);
}

static void read_network_wait(sqlite3_context *result, const struct virtual_row *row)
{
    give_text(result, NETWORK_WAITS[row->call->wait].name);
}

static void read_amount(sqlite3_context *result, const struct virtual_row *row)
{
    sqlite3_result_int64(result, row->call->count);
}

/* clang-format off */
#define COMMON \
    {"thread INTEGER", read_thread}, {"tid INTEGER", read_tid}, \
    {"name TEXT", read_name}, {"start_ns INTEGER", read_start}, \
    {"end_ns INTEGER", read_end}, {"duration_ns INTEGER", read_duration}
#define OF_A_WAIT \
    {"object INTEGER", read_object}, {"object_name TEXT", read_object_name}, \
    {"waker INTEGER", read_waker}, {"waker_name TEXT", read_waker_name}, \
    {"cause TEXT", read_ended_by}, {"certainty TEXT", read_certainty}, \
    {"stack INTEGER", read_stack}, {"site TEXT", read_site}, \
    {"reason TEXT", read_reason}, {"reason_subject TEXT", read_reason_subject}
/* clang-format on */

static const struct virtual_column SLICE_COLUMNS[] = {
    COMMON, {"state TEXT", read_state}, {"cpu INTEGER", read_cpu}, OF_A_WAIT, {0}};
static const struct virtual_column WAIT_COLUMNS[] = {COMMON, OF_A_WAIT, {0}};
static const struct virtual_column PATH_COLUMNS[] = {COMMON,
                                                     {"behaviour TEXT", read_behaviour},
                                                     {"object INTEGER", read_object},
                                                     {"object_name TEXT", read_object_name},
                                                     {0}};
static const struct virtual_column SAMPLE_COLUMNS[] = {COMMON,
                                                       {"weight INTEGER", read_number},
                                                       {"stack INTEGER", read_stack},
                                                       {"site TEXT", read_site},
                                                       {0}};
static const struct virtual_column SPAN_COLUMNS[] = {
    COMMON, {"span TEXT", read_span}, {"value INTEGER", read_number}, {0}};
static const struct virtual_column REQUEST_COLUMNS[] = {
    COMMON,
    {"id INTEGER", read_job_id},
    {"service TEXT", read_service},
    {"connection INTEGER", read_number},
    {"queued_ns INTEGER", read_queued},
    {"first_thread INTEGER", read_first_thread},
    {"calls INTEGER", read_call_count},
    {"unfinished INTEGER", read_unfinished},
    {"arrival_unseen INTEGER", read_arrival_unseen},
    {"blurred INTEGER", read_blurred},
    {"request_name TEXT", read_span},
    {"task INTEGER", read_task},
    {"uncounted INTEGER", read_uncounted},
    {0}};
static const struct virtual_column CALL_COLUMNS[] = {COMMON,
                                                     {"request INTEGER", read_job_id},
                                                     {"peer TEXT", read_peer},
                                                     {"answerer INTEGER", read_answerer},
                                                     {"inferred INTEGER", read_inferred},
                                                     {"stack INTEGER", read_stack},
                                                     {"site TEXT", read_site},
                                                     {"handshake INTEGER", read_handshake},
                                                     {0}};
static const struct virtual_column NETWORK_COLUMNS[] = {COMMON,
                                                        {"request INTEGER", read_job_id},
                                                        {"wait TEXT", read_network_wait},
                                                        {"peer TEXT", read_peer},
                                                        {"amount INTEGER", read_amount},
                                                        {"inferred INTEGER", read_inferred},
                                                        {0}};

static const struct virtual_table TABLES[] = {
    {"slices", FROM_THREADS, SLICE_COLUMNS},
    {"waits", FROM_WAITS, WAIT_COLUMNS},
    {"path", FROM_PATH, PATH_COLUMNS},
    {"samples", FROM_SAMPLES, SAMPLE_COLUMNS},
    {"spans", FROM_LANES | FROM_ASYNC_SPANS, SPAN_COLUMNS},
    {"requests", FROM_REQUESTS, REQUEST_COLUMNS},
    {"request_calls", FROM_CALLS, CALL_COLUMNS},
    {"request_network", FROM_NETWORK, NETWORK_COLUMNS},
};

const struct virtual_table *virtual_table_at(size_t index)
{
    return index < COUNT_OF(TABLES) ? &TABLES[index] : NULL;
}
