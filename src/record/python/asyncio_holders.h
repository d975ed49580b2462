/* Matches the tasks that wait with those that hold them up. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_HOLDERS_H
#define WW_RECORD_PYTHON_ASYNCIO_HOLDERS_H

#include "record/python/asyncio_state.h"

/* Call when the poll's tasks have been read. */
void holders_name(const struct poll *poll);

#endif
