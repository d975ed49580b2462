/* The suspend of the whole machine. The recorder's clock stops meanwhile, so it has no use for it.
 */
#include "importers/tracepoints/scheduler.h"
#include "importers/tracepoints/table.h"

/* The kernel reports many steps of suspending. Nothing runs during this one. */
#define MACHINE_STEP "machine_suspend"

enum suspend_field {
    SUSPEND_START,
};

/* "machine_suspend[3] begin", or as raw fields "action=machine_suspend val=3 start=1". */
static enum verdict scan_suspend(struct fields *fields, struct event *event)
{
    if (!strstr(fields->at, MACHINE_STEP))
        return VERDICT_IGNORED;
    const bool begins = strstr(fields->at, "] begin") || fields_number(fields, SUSPEND_START);
    event->kind = begins ? EVENT_SUSPEND : EVENT_RESUME;
    return VERDICT_EVENT;
}

/* A record has only the address of its step's name, which the library looks up as it prints. */
static enum verdict decode_suspend(struct fields *fields, struct event *event)
{
    event->kind = fields_number(fields, SUSPEND_START) ? EVENT_SUSPEND : EVENT_RESUME;
    return fields_print_has(fields, fields->memo->formats, MACHINE_STEP) ? VERDICT_EVENT
                                                                         : VERDICT_IGNORED;
}

const struct tracepoint POWER_TRACEPOINTS[] = {
    {"power", "suspend_resume", EVENT_SUSPEND, RECORDED_NEVER, .decode = decode_suspend,
     .scan = scan_suspend, .fields = {{.name = "start"}, {.name = "action"}}},
    {0},
};
