/* Whether code ran for a task or in an interrupt. */
#ifndef WW_MODEL_CONTEXT_H
#define WW_MODEL_CONTEXT_H

#include <stdbool.h>

enum __attribute__((packed)) context {
    CONTEXT_UNKNOWN,
    CONTEXT_TASK,
    CONTEXT_SOFTIRQ,
    CONTEXT_HARDIRQ,
};

static inline bool context_is_interrupt(enum context context)
{
    return context == CONTEXT_SOFTIRQ || context == CONTEXT_HARDIRQ;
}

#endif
