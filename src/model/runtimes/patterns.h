/* Lists of globs, each of which ends with NULL. */
#ifndef WW_MODEL_RUNTIMES_PATTERNS_H
#define WW_MODEL_RUNTIMES_PATTERNS_H

#include <stdbool.h>
#include <stddef.h>

bool runtime_matches(const char *pattern, const char *text);
/* `patterns` may be NULL. */
bool runtime_matches_any(const char *const *patterns, const char *text);

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
