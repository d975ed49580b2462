/* Finds a lock that was taken by a plain call, which leaves nothing on the frame's stack:
 *
 *     await lock.acquire()
 *     try:
 *         await refresh()      <- the frame is here
 *     finally:
 *         lock.release()
 *
 * The instructions differ in each version, so only their arguments are looked at. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_FINALLY_H
#define WW_RECORD_PYTHON_ASYNCIO_FINALLY_H

#include "record/python/asyncio_chain.h"

/* If a handler that would run on an exception here begins by calling `release`, the one object of
 * those types that the frame's code names. Otherwise, or if it names several, 0. */
uint64_t finally_releases(struct chain_reader *reader, const struct chain *chain,
                          const struct chain_frame *frame, const char *const *types);

#endif
