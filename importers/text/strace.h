/* The output of strace, which is only recognised, so that it can be refused by name. */
#ifndef WW_IMPORTERS_TEXT_STRACE_H
#define WW_IMPORTERS_TEXT_STRACE_H

#include <stdbool.h>

#include "base/buffer.h"

bool strace_recognise(const struct buffer *head);

#endif
