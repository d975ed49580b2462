/* What the reader of symbols shares with Ruby's row in the table of runtimes. */
#ifndef WW_MODEL_RUNTIMES_RUBY_H
#define WW_MODEL_RUNTIMES_RUBY_H

#include <stdbool.h>

/* The name that is given to a function that has none, but takes the global lock. */
#define RUBY_LOCK_TAKER_NAME "(takes the GVL)"

bool ruby_is_interpreter(const char *path);

#endif
