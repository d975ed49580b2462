/* A task's name can hold anything, even a copy of the columns after it. So the time is found
 * first, and the columns are read from there leftwards; whatever remains is the name.
 *
 *     tracefs   COMM-TID [(TGID)] [CPU] [FLAGS] TIME:
 *     latency   COMM-TID CPUFLAGS TIMEus+:
 *     perf      [COMM] [[PID/]TID] [[CPU]] TIME:
 *     graph     TIME | CPU) [COMM-TID |] [FLAGS |] DURATION | and then the event as a comment
 */
#include "importers/text/prefix.h"

#include <endian.h>

#include "importers/scan.h"

/* The unread part of the line; reading shortens it from the right. */
struct left {
    const char *start, *end;
};

static char last(const struct left *left)
{
    if (left->end == left->start)
        return '\0';
    return left->end[-1];
}

static bool take(struct left *left, char c)
{
    const bool found = last(left) == c;
    left->end -= found;
    return found;
}

static bool take_blanks(struct left *left)
{
    const char *end = left->end;
    while (is_blank(last(left)))
        left->end--;
    return left->end != end;
}

/* Returns the number of digits: 0 if there are none, or too many. */
static int take_number(struct left *left, int64_t *value)
{
    int digits = 0;
    uint64_t sum = 0;
    for (uint64_t scale = 1; is_digit(last(left)); scale *= 10, digits++)
        sum += scale * (uint64_t)(*--left->end - '0');
    *value = (int64_t)sum;
    return digits <= 19 && sum < NANOS_MAX ? digits : 0;
}

static bool take_time(struct left *left, struct prefix *prefix)
{
    static const nanos SCALES[] = {0,     100000000, 10000000, 1000000, 100000,
                                   10000, 1000,      100,      10,      1};
    int64_t low = 0;
    int64_t high = 0;
    if (!is_digit(last(left))) {
        /* The latency format: a delay mark follows the unit. */
        left->end -= left->end > left->start;
        if (!take(left, 's') || !take(left, 'u') || !take_number(left, &low) ||
            low >= NANOS_MAX / MICROSECOND)
            return false;
        prefix->time = low * MICROSECOND;
        return take_blanks(left);
    }
    const int digits = take_number(left, &low);
    prefix->unitless = !take(left, '.');
    prefix->time = low;
    if (!prefix->unitless) {
        if (digits > 9 || !take_number(left, &high) || high >= NANOS_MAX / SECOND)
            return false;
        prefix->time = high * SECOND + low * SCALES[digits];
    }
    return digits && (take_blanks(left) || last(left) == ']');
}

/* No other flag uses these letters, so it does not matter which column holds them. */
static enum context context_of(const char *flags, const char *end)
{
    for (; flags < end; flags++) {
        if (*flags == 's')
            return CONTEXT_SOFTIRQ;
        if (*flags == 'h' || *flags == 'H' || *flags == 'z' || *flags == 'Z')
            return CONTEXT_HARDIRQ;
    }
    return CONTEXT_TASK;
}

static bool set_cpu(struct prefix *prefix, int64_t cpu)
{
    prefix->cpu = (uint16_t)cpu;
    return cpu >= 0 && cpu < CPU_LIMIT;
}

static bool take_cpu_and_flags(struct left *left, struct prefix *prefix)
{
    int64_t cpu = 0;
    if (last(left) != ']') {
        const char *word = left->end;
        while (word > left->start && !is_blank(word[-1]))
            word--;
        if (strspn(word, "0123456789/-") == (size_t)(left->end - word))
            return true; /* perf's tid, with no CPU column */
        const char *flags = word;
        const bool fused = is_digit(*word) && scan_decimal(&flags, &cpu);
        /* perf's one-letter "misc" column is not the flags. */
        if (left->end - flags >= 3)
            prefix->context = context_of(flags, left->end);
        prefix->has_blank_flags = left->end - flags == 4 && starts_with(flags, "....");
        left->end = word;
        take_blanks(left);
        if (fused)
            return set_cpu(prefix, cpu);
    }
    return take(left, ']') && take_number(left, &cpu) && take(left, '[') && set_cpu(prefix, cpu);
}

static bool take_id(struct left *left, int32_t *id)
{
    int64_t value = 0;
    const bool found = take_number(left, &value) && value <= INT32_MAX;
    *id = found ? (int32_t)value : TID_UNKNOWN;
    return found;
}

static bool take_tgid(struct left *left, struct prefix *prefix)
{
    if (!take(left, ')'))
        return true;
    if (!take_id(left, &prefix->pid))
        while (take(left, '-'))
            continue;
    take_blanks(left);
    return take(left, '(');
}

static bool take_task(struct left *left, struct prefix *prefix)
{
    if (!take_id(left, &prefix->tid))
        return false;
    const bool dash = take(left, '-');
    const bool minus_one = dash && prefix->tid == 1;
    if (minus_one && (last(left) == '/' || !last(left) || starts_with(left->start, ":-1 "))) {
        prefix->tid = TID_UNKNOWN; /* perf has already forgotten an exiting thread */
    } else if (dash) {
        return true;
    }
    prefix->from_perf = true;
    if (take(left, '/')) {
        if (!take_id(left, &prefix->pid))
            return false;
        if (take(left, '-'))
            prefix->pid = TID_UNKNOWN;
    }
    return take_blanks(left) || left->end == left->start;
}

static void take_name(const struct left *left, struct prefix *prefix)
{
    const bool placeholder =
        (*left->start == '<' && last(left) == '>') || (*left->start == ':' && is_digit(last(left)));
    prefix->name = left->start;
    prefix->name_length = placeholder ? 0 : (size_t)(left->end - left->start);
}

/* As "sched:sched_switch:". */
static bool is_perf_tracepoint(const char *event)
{
    const char *word = "abcdefghijklmnopqrstuvwxyz0123456789_";
    const char *name = event + strspn(event, word);
    return name > event && *name++ == ':' && strspn(name, word) > 2 &&
           name[strspn(name, word)] == ':';
}

static bool parse_before(struct left left, const char *rest, struct prefix *prefix)
{
    *prefix = (struct prefix){.pid = TID_UNKNOWN, .cpu = CPU_UNKNOWN, .name = left.start};
    if (!take_time(&left, prefix) || !take_cpu_and_flags(&left, prefix))
        return false;
    take_blanks(&left);
    if (!take_tgid(&left, prefix))
        return false;
    take_blanks(&left);
    if (!take_task(&left, prefix)) {
        prefix->tid = prefix->pid = TID_UNKNOWN;
        prefix->from_perf = prefix->lacks_tid = true;
        return !prefix->unitless && prefix->cpu != CPU_UNKNOWN && is_perf_tracepoint(rest);
    }
    /* Without these rules, a line of any log could pass for an event. */
    if (prefix->from_perf ? prefix->unitless : prefix->cpu == CPU_UNKNOWN)
        return false;
    take_name(&left, prefix);
    return true;
}

bool prefix_parse(const char *line, struct prefix *prefix)
{
    const char *start = skip_blanks(line);
    for (const char *colon = start; (colon = strchr(colon, ':')); colon++) {
        if (colon - start > 200)
            break;
        if (is_blank(colon[1]) &&
            parse_before((struct left){start, colon}, skip_blanks(colon + 1), prefix)) {
            prefix->colon = (size_t)(colon - line);
            prefix->rest = skip_blanks(colon + 1);
            return true;
        }
    }
    return false;
}

bool prefix_take_bare_cpu(struct prefix *prefix)
{
    struct left left = {prefix->name, prefix->name + prefix->name_length};
    if (!prefix->from_perf || prefix->cpu != CPU_UNKNOWN || !set_cpu(prefix, prefix->tid))
        return false;
    prefix->tid = TID_UNKNOWN;
    if (!prefix->name_length) /* a placeholder such as ":-1" took the tid with it */
        return true;
    if (!take_task(&left, prefix))
        return false;
    take_name(&left, prefix);
    return true;
}

/* One of the columns between the CPU and the event. A duration is neither a task nor flags. */
static void take_graph_column(struct left left, struct prefix *prefix)
{
    struct prefix task = *prefix;
    take_blanks(&left);
    const size_t length = (size_t)(left.end - left.start);
    if (prefix->tid == TID_UNKNOWN && take_task(&left, &task) && !task.from_perf) {
        *prefix = task;
        take_name(&left, prefix);
    } else if (length >= 4 && !memchr(left.start, ' ', length)) {
        prefix->context = context_of(left.start, left.start + length);
    }
}

bool prefix_parse_graph(const char *line, struct prefix *prefix)
{
    const char *bar = strchr(line, '|');
    const char *comment = bar ? strstr(bar, "/* ") : NULL;
    int64_t cpu = 0;
    *prefix = (struct prefix){.tid = TID_UNKNOWN, .pid = TID_UNKNOWN, .name = line};
    if (!comment)
        return false;
    const char *start = skip_blanks(line);
    struct left time = {start, bar};
    const char *at = skip_blanks(bar + 1);
    take_blanks(&time);
    if ((!take_time(&time, prefix) && time.end != start) || prefix->unitless || !prefix->time ||
        !scan_decimal(&at, &cpu) || !set_cpu(prefix, cpu) || !scan_word(&at, ")"))
        return false;
    for (; (bar = memchr(at, '|', (size_t)(comment - at))); at = bar + 1)
        take_graph_column((struct left){skip_blanks(at), bar}, prefix);
    prefix->rest = comment + strlen("/* ");
    return true;
}

static inline uint64_t word_at(const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* The number that the `count` bytes before `end` spell, or -1 if one of them is no digit. All are
 * taken at once: pairs of digits are joined, then pairs of pairs, then the two halves. */
static inline int64_t digits_before(const char *end, unsigned count)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t word = (word_at(end - sizeof word) ^ '0' * each) & UINT64_MAX << 8 * (8 - count);
    if (((word + (0x80 - 10) * each) | word) & 0x80 * each)
        return -1;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (int64_t)(uint32_t)(word * 10000 + (word >> 32));
}

/* Returns how many digits there are before the point, or 0 if they are no whole number. */
static size_t read_seconds(const char *line, const char *point, struct known_second *second)
{
    const bool has_word = (size_t)(point - line) >= sizeof second->text;
    const uint64_t text = has_word ? word_at(point - sizeof text) : 0;
    if (second->digits && (text ^ second->text) >> 8 * (sizeof text - second->digits - 1) == 0)
        return second->digits;
    const char *start = point;
    while (start > line && point - start < 9 && is_digit(start[-1]))
        start--;
    if (start == point || start == line || !is_blank(start[-1]))
        return 0;
    const size_t digits = (size_t)(point - start);
    *second = (struct known_second){text, has_word && digits < sizeof text ? digits : 0, 0};
    for (const char *at = start; at < point; at++)
        second->time = second->time * 10 + (*at - '0') * SECOND;
    return digits;
}

size_t prefix_time_at(const char *line, size_t colon, struct known_second *second, nanos *time)
{
    const char *end = line + colon;
    const char *point = end - 7;
    if (colon < 12 || *end != ':' || !is_blank(end[1]) || (*point != '.' && *(point -= 3) != '.'))
        return 0;
    const bool in_micros = end - point == 7;
    const int64_t low = digits_before(end, in_micros ? 6 : 8);
    const size_t digits = read_seconds(line, point, second);
    if (low < 0 || !digits || !is_digit(point[1]))
        return 0;
    *time = second->time + (in_micros ? low * MICROSECOND : (point[1] - '0') * (SECOND / 10) + low);
    return (size_t)(point - line) - digits;
}
