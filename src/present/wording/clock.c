#include "present/wording/clock.h"

#include <string.h>
#include <time.h>

/* Times are 63 bits of nanoseconds, which reach a little past this year. */
#define YEAR_MAX 2100

/* What must be added to the trace's time to give that since 1970; 0 if unknown. */
static nanos wall_offset(const struct analysis *analysis)
{
    return analysis->trace->counters[COUNTER_WALL_CLOCK];
}

static struct tm local_time(const struct analysis *analysis, nanos time)
{
    const time_t seconds = (CLAMP(time, 0, NANOS_MAX) + wall_offset(analysis)) / SECOND;
    struct tm parts = {0};
    tzset();
    localtime_r(&seconds, &parts);
    return parts;
}

static struct label time_of_day(const struct analysis *analysis, nanos time, nanos step)
{
    const struct tm parts = local_time(analysis, time);
    const nanos fraction = (CLAMP(time, 0, NANOS_MAX) + wall_offset(analysis)) % SECOND;
    /* The fraction is spelled "0.25", or "0" where whole seconds will do. */
    return label("%02d:%02d:%02d%s", parts.tm_hour, parts.tm_min, parts.tm_sec,
                 nanos_moment(fraction, step).text + 1);
}

static struct label from_start(nanos offset, nanos step)
{
    const char sign = offset < 0 ? '-' : '+';
    const nanos per_second = SECOND / MILLISECOND;
    if (offset == 0)
        return label("+0");
    if (llabs(offset) >= SECOND)
        return label("%c%ss", sign, nanos_moment(llabs(offset), step).text);
    return label(
        "%c%sms", sign,
        nanos_moment(llabs(offset) * per_second, CLAMP(step, 1, SECOND) * per_second).text);
}

struct label clock_digits(const struct analysis *analysis, nanos time, nanos step)
{
    switch (analysis->clock) {
    case CLOCK_FROM_START:
        return from_start(time - analysis->program.start, step);
    case CLOCK_OF_DAY:
        return time_of_day(analysis, time, step);
    default:
        return nanos_moment(time, step);
    }
}

struct label clock_words(const struct analysis *analysis, nanos time, nanos step)
{
    return label("%s%s", clock_digits(analysis, time, step).text,
                 analysis->clock == CLOCK_OF_TRACE ? " s" : "");
}

nanos clock_origin(const struct analysis *analysis)
{
    if (analysis->clock == CLOCK_OF_DAY)
        return -(wall_offset(analysis) % (3600 * SECOND));
    return analysis->clock == CLOCK_FROM_START ? analysis->program.start : 0;
}

struct label clock_date(const struct analysis *analysis, nanos time)
{
    const struct tm parts = local_time(analysis, time);
    struct label date = {0};
    if (wall_offset(analysis))
        strftime(date.text, sizeof date.text, "%F %T %Z", &parts);
    return date;
}

struct typed_time {
    struct tm parts;
    nanos fraction;
    bool has_date, in_utc;
};

static bool parse_time_of_day(const char *text, struct typed_time *typed)
{
    *typed = (struct typed_time){0};
    const char *at = strptime(text, "%Y-%m-%d", &typed->parts);
    typed->has_date = at && (*at == ' ' || *at == 'T');
    at = strptime(typed->has_date ? at + 1 : text, "%H:%M", &typed->parts);
    if (at && *at == ':')
        at = strptime(at, ":%S", &typed->parts);
    if (at && (*at == '.' || *at == ',')) {
        const size_t digits = strspn(at + 1, "0123456789");
        if (!nanos_parse(label(".%.*s", (int)MIN(digits, 9), at + 1).text, &typed->fraction))
            return false;
        at += 1 + digits;
    }
    typed->in_utc = at && *at == 'Z';
    return at && !at[typed->in_utc] &&
           (!typed->has_date ||
            (typed->parts.tm_year >= 70 && typed->parts.tm_year + 1900 <= YEAR_MAX));
}

bool clock_is_time(const char *text)
{
    nanos value = 0;
    return nanos_parse(text + (*text == '+'), &value) ||
           parse_time_of_day(text, &(struct typed_time){0});
}

static nanos trace_time(const struct analysis *analysis, struct typed_time typed)
{
    typed.parts.tm_isdst = -1;
    const time_t seconds = typed.in_utc ? timegm(&typed.parts) : mktime(&typed.parts);
    const nanos since_1970 = CLAMP(seconds, 0, NANOS_MAX / SECOND - 1) * SECOND + typed.fraction;
    return since_1970 - wall_offset(analysis);
}

static nanos on_nearest_day(const struct analysis *analysis, struct typed_time typed)
{
    const nanos middle = (analysis->program.start + analysis->program.end) / 2;
    const struct tm today = local_time(analysis, middle);
    nanos best = 0;
    typed.parts.tm_year = today.tm_year;
    typed.parts.tm_mon = today.tm_mon;
    for (int day = -1; day <= 1; day++) {
        typed.parts.tm_mday = today.tm_mday + day;
        const nanos time = trace_time(analysis, typed);
        if (day == -1 || llabs(time - middle) < llabs(best - middle))
            best = time;
    }
    return best;
}

bool clock_read(const struct analysis *analysis, const char *text, nanos *time, struct error *error)
{
    struct typed_time typed;
    if (nanos_parse(text + (*text == '+'), time)) {
        *time = MIN(*time + (*text == '+' ? analysis->program.start : 0), NANOS_MAX);
        return true;
    }
    if (!parse_time_of_day(text, &typed))
        return FAIL(error, "'%s' is no time; give one such as " CLOCK_FORMS, text);
    if (!wall_offset(analysis))
        return FAIL(error, "this trace does not know the time of day, which whywait record notes; "
                           "give a time such as +150ms");
    *time = MAX(typed.has_date ? trace_time(analysis, typed) : on_nearest_day(analysis, typed), 0);
    return true;
}
