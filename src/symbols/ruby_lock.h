/* Finds the functions that take Ruby's global lock in a stripped interpreter, where they have no
 * names. They are those by way of which two exported functions come to wait on a condition:
 * rb_nogvl, as a blocking call ends, and rb_thread_schedule, as a thread gives up its turn. */
#ifndef WW_SYMBOLS_RUBY_LOCK_H
#define WW_SYMBOLS_RUBY_LOCK_H

#include "symbols/module.h"

/* Whether `address` is in such a function. */
bool ruby_lock_is_taken_at(struct module *module, uint64_t address);

#endif
