/* What the trace could not show of the requests. */
#ifndef WW_PRESENT_WORDING_REQUEST_WARNINGS_H
#define WW_PRESENT_WORDING_REQUEST_WARNINGS_H

#include "present/wording/warning_list.h"

void request_warnings_gather(const struct trace *trace, struct warnings *warnings);

#endif
