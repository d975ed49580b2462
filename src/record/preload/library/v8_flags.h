/* V8's own table of its flags.
 *
 * V8 stamps the code that it caches, and its snapshots, with a hash of every flag that differs from
 * its default, and rejects those with another stamp. The flags that name JavaScript functions do
 * not change what is cached. So each is made its own default, which keeps it out of the hash. */
#ifndef WW_RECORD_PRELOAD_V8_FLAGS_H
#define WW_RECORD_PRELOAD_V8_FLAGS_H

#include <stdbool.h>
#include <stddef.h>

/* The writable data of the file that holds V8, and all of that file's addresses. */
struct v8_flags {
    const char *data, *data_end;
    const char *file, *file_end;
};

/* `function` is one of V8's. False if its file is not found. */
bool v8_flags_find(const void *function, struct v8_flags *flags);
/* `name` ends at "=" or a space, if not before, and may have "-" for "_". */
bool v8_flags_has(const struct v8_flags *flags, const char *name);
/* False if V8 has no such flag, or a table of another shape. Nothing is changed then. */
bool v8_flags_hide(const struct v8_flags *flags, const char *name);

#endif
