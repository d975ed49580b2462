/* Whether a goroutine's stack shows that it holds what another waits for. */
#ifndef WW_RECORD_GO_HOLDING_H
#define WW_RECORD_GO_HOLDING_H

#include "record/go/go_waits.h"

/* `waits_too` says that the stack's own goroutine waits for the same object. */
bool go_stack_holds(const struct go_reader *reader, const struct go_stack *stack,
                    const struct go_wait *wait, bool waits_too);

/* Whether it points to a channel or a WaitGroup, or to a small struct that a WaitGroup lies in. */
bool go_stack_points_to(const struct go_stack *stack, const struct go_wait *wait);

#endif
