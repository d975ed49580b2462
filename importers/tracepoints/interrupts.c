/* Interrupts tell what woke a thread when no other thread did. Under a pid filter they show only
 * when they interrupt the program, which tells nothing. */
#include "importers/tracepoints/table.h"

static enum verdict decode_irq(struct fields *fields, struct event *event)
{
    /* A device's name may have blanks, so all of a line is searched. */
    event->irq.source = kernel_irq_source(
        fields->bytes ? names_text(fields->names, fields_name(fields, 0)) : fields->at);
    return VERDICT_EVENT;
}

static enum verdict decode_softirq(struct fields *fields, struct event *event)
{
    event->irq.source = kernel_softirq_source((uint64_t)fields_number(fields, 0));
    event->irq.soft = true;
    return VERDICT_EVENT;
}

static enum verdict decode_timer(struct fields *fields, struct event *event)
{
    (void)fields;
    event->irq.source = WAKE_TIMER;
    return VERDICT_EVENT;
}

const struct tracepoint INTERRUPT_TRACEPOINTS[] = {
    {"irq", "irq_handler_entry", EVENT_IRQ_ENTER, RECORDED_WHOLE_MACHINE, .decode = decode_irq,
     .fields = {{.name = "name"}}},
    {"irq", "irq_handler_exit", EVENT_IRQ_LEAVE, RECORDED_WHOLE_MACHINE, .decode = decode_irq},
    {"irq", "softirq_entry", EVENT_IRQ_ENTER, RECORDED_WHOLE_MACHINE, .decode = decode_softirq,
     .fields = {{.name = "vec"}}},
    {"irq", "softirq_exit", EVENT_IRQ_LEAVE, RECORDED_WHOLE_MACHINE, .decode = decode_softirq,
     .fields = {{.name = "vec"}}},
    {"irq_vectors", "local_timer_entry", EVENT_IRQ_ENTER, RECORDED_NEVER, .decode = decode_timer},
    {"irq_vectors", "local_timer_exit", EVENT_IRQ_LEAVE, RECORDED_NEVER, .decode = decode_timer},
    {"timer", "hrtimer_expire_entry", EVENT_IRQ_ENTER, RECORDED_NEVER, .decode = decode_timer},
    {"timer", "hrtimer_expire_exit", EVENT_IRQ_LEAVE, RECORDED_NEVER, .decode = decode_timer},
    {0},
};
