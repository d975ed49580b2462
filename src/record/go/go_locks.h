/* Which locks a function holds at a place in its code. Go records no owner, so this is read from
 * the code itself: from its calls of Lock and Unlock, and from their order in the source. */
#ifndef WW_RECORD_GO_LOCKS_H
#define WW_RECORD_GO_LOCKS_H

#include "record/go/go_reader.h"

/* How the code finds a lock. Addresses are the file's. */
struct go_lock {
    uint64_t variable; /* the lock is this global; or 0 */
    /* Otherwise it lies this far into an object, to which the function's frame should point. */
    int32_t offset;
    uint64_t pointer; /* a global that may point to that object; or 0 */
};

/* Appends those that are held at `address`, a file's, to the build's. Returns how many they are. */
uint8_t go_locks_find_held(const struct go_reader *reader, uint64_t address);

#endif
