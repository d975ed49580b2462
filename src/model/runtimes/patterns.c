#include "model/runtimes/patterns.h"

#include <fnmatch.h>

/* Nearly every pattern fails at its first letter, which is much cheaper to try than fnmatch. */
bool runtime_matches(const char *pattern, const char *text)
{
    return (*pattern == *text || *pattern == '*') && fnmatch(pattern, text, 0) == 0;
}

bool runtime_matches_any(const char *const *patterns, const char *text)
{
    while (patterns && *patterns && !runtime_matches(*patterns, text))
        patterns++;
    return patterns && *patterns;
}
