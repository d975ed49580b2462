/* The signals that end a process. These show a crash in a process that is no child of ours. */
#include <signal.h>

#include "importers/tracepoints/table.h"
#include "model/endings.h"

enum signal_field {
    SIGNAL_NUMBER,
    SIGNAL_HANDLER = 1, /* of a delivery */
    SIGNAL_TARGET = 1,  /* of a sending */
    SIGNAL_RESULT,
};

/* A runtime may handle a fault and go on, as the JVM does. Only the default action is the end. */
static enum verdict decode_delivery(struct fields *fields, struct event *event)
{
    event->ending.signal = (uint8_t)fields_number(fields, SIGNAL_NUMBER);
    const bool is_handled = fields_hex(fields, SIGNAL_HANDLER) != 0;
    return ending_is_crash(event->ending) && !is_handled ? VERDICT_EVENT : VERDICT_IGNORED;
}

/* Every exit of a process with threads delivers SIGKILL to them, so a real one is known only as it
 * is sent. The sender may be anybody, such as a task that has run out of memory. */
static enum verdict decode_sending(struct fields *fields, struct event *event)
{
    const bool is_sent = fields_number(fields, SIGNAL_RESULT) == 0;
    if (!fields->bytes || fields_number(fields, SIGNAL_NUMBER) != SIGKILL || !is_sent)
        return VERDICT_IGNORED;
    event->ending.signal = SIGKILL;
    event->tid = (int32_t)fields_number(fields, SIGNAL_TARGET);
    event->pid = TID_UNKNOWN;
    event->name = 0;
    return VERDICT_EVENT;
}

const struct tracepoint SIGNAL_TRACEPOINTS[] = {
    {"signal", "signal_deliver", EVENT_ENDING, RECORDED_ALWAYS, .filter = "sa_handler == 0",
     .decode = decode_delivery, .fields = {{.name = "sig"}, {.name = "sa_handler"}}},
    {"signal", "signal_generate", EVENT_ENDING, RECORDED_WIDELY, .filter = "sig == 9",
     .decode = decode_sending, .fields = {{.name = "sig"}, {.name = "pid"}, {.name = "result"}}},
    {0},
};
