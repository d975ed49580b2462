#include "base/label.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct label label(const char *format, ...)
{
    struct label result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

struct label label_count(uint64_t count, const char *noun)
{
    return label("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct label label_percent(int64_t part, int64_t whole)
{
    const double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    return percent > 0 && percent < 1 ? label("<1%%") : label("%.0f%%", percent);
}
