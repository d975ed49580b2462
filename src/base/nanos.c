#include "base/nanos.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/mem.h"

static const struct unit {
    const char *name;
    nanos size;
} UNITS[] = {{"s", SECOND}, {"ms", MILLISECOND}, {"us", MICROSECOND}, {"ns", 1},
             {"", SECOND},  {"m", 60 * SECOND},  {"h", 3600 * SECOND}};

struct label nanos_span(nanos duration)
{
    if (duration == 0)
        return label("0");
    const struct unit *unit = UNITS;
    /* What would be rounded to 1000.0 of one unit is shown in the next larger. */
    while (unit->size > 1 && llabs(duration) < unit->size - unit->size / 20000)
        unit++;
    const double value = (double)duration / (double)unit->size;
    if (duration % unit->size == 0 || value >= 1000)
        return label("%.0f %s", value, unit->name);
    return label("%.*f %s", value >= 100 ? 1 : value >= 10 ? 2 : 3, value, unit->name);
}

struct label nanos_moment(nanos time, nanos step)
{
    int decimals = 0;
    nanos last_digit = SECOND;
    for (; last_digit > 1 && last_digit > step; last_digit /= 10)
        decimals++;
    if (decimals == 0)
        return label("%" PRId64, time / SECOND);
    return label("%" PRId64 ".%0*" PRId64, time / SECOND, decimals, time % SECOND / last_digit);
}

bool nanos_parse(const char *text, nanos *value)
{
    const size_t length = strspn(text, "0123456789.");
    const char *suffix = text + length + strspn(text + length, " ");
    for (const struct unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++) {
        if (strcmp(suffix, unit->name) != 0)
            continue;
        /* By digit, since a double cannot hold a week's uptime to the nanosecond. */
        const char *at = text;
        nanos whole = 0;
        for (; isdigit((unsigned char)*at); at++) {
            if (whole >= NANOS_MAX / unit->size / 10)
                return false;
            whole = whole * 10 + (*at - '0');
        }
        *value = whole * unit->size;
        const bool point = *at == '.';
        at += point;
        for (nanos digit = unit->size / 10; isdigit((unsigned char)*at); at++, digit /= 10)
            *value += (*at - '0') * digit;
        return at == text + length && length > (size_t)point;
    }
    return false;
}

int nanos_ascending(const void *left, const void *right)
{
    return COMPARE(*(const nanos *)left, *(const nanos *)right);
}

nanos nanos_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

nanos nanos_own_cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

nanos nanos_wall_offset(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return MAX(now.tv_sec * SECOND + now.tv_nsec - nanos_now(), 0);
}
