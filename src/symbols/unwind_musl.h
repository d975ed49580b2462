/* Unwinding through musl, which has neither tables nor frame pointers. */
#ifndef WW_SYMBOLS_UNWIND_MUSL_H
#define WW_SYMBOLS_UNWIND_MUSL_H

#include "symbols/unwinding.h"

/* Goes on from a walk that ended in musl. Returns the number of frames. */
size_t unwinding_leave_musl(const struct unwinding *unwinding, struct walked stuck);

#endif
