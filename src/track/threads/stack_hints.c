#include "track/threads/stack_hints.h"

#include "model/runtimes/runtimes.h"

static struct stack_hint read_stack(struct trace *trace, stack_id stack)
{
    const struct kernel_traits kernel = kernel_traits(&trace->stacks, &trace->names, stack);
    const struct call *call = kernel.call ? call_by_name(kernel.call) : NULL;
    const struct stack_traits traits = runtime_traits(&trace->stacks, &trace->names, stack);
    return (struct stack_hint){.known = true,
                               .page_fault = kernel.page_fault,
                               .on_socket = kernel.on_socket,
                               .in_musl = traits.in_musl,
                               .borrows_futex = traits.borrows_futex,
                               .in_resolver = traits.reason == REASON_DNS,
                               .context = kernel.context,
                               .source = kernel.source,
                               .futex_kind = traits.futex_kind,
                               .object =
                                   traits.object ? names_intern(&trace->names, traits.object) : 0,
                               .scheduler = traits.reason == REASON_UNSEEN ? traits.subject : NULL,
                               .family = call ? call->family : CALL_OTHER,
                               .action = call ? call->action : ACTION_NONE,
                               .kernel_reason = kernel.reason,
                               .lock = kernel.lock,
                               .kernel_function = kernel.function,
                               .kernel_subject = kernel.subject,
                               .call = kernel.call ? names_intern(&trace->names, kernel.call) : 0,
                               .site = stacks_site(&trace->stacks, &trace->names, stack)};
}

struct stack_hint stack_hints_of(struct stack_hints *stack_hints, struct trace *trace,
                                 stack_id stack)
{
    if (!stack)
        return (struct stack_hint){0};
    while (stack_hints->by_stack.count <= stack)
        VEC_PUSH(&stack_hints->by_stack, (struct stack_hint){0});
    if (!stack_hints->by_stack.items[stack].known)
        stack_hints->by_stack.items[stack] = read_stack(trace, stack);
    return stack_hints->by_stack.items[stack];
}
