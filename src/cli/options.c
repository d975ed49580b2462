#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "present/wording/clock.h"

#define FOR_ANALYSIS (FOR_VIEWER | FOR_REPORT | FOR_WHY | FOR_EXPORT | FOR_SQL | FOR_DIFF)
#define FOR_PROGRAM (FOR_ANALYSIS | FOR_IMPORT | FOR_WHATIF)
#define FOR_LIVE (FOR_RECORD | FOR_TOP)
#define FOR_ALL (~0U)
#define AT(member) offsetof(struct options, member)
#define FIRST_LONG_CODE 256

enum value {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_NUMBER, /* 32 bits, above 0 */
    VALUE_DURATION,
    VALUE_MOMENT,
    VALUE_LIST,
    VALUE_JOBS,
    VALUE_SELECTOR,
};

static const struct option_spec {
    const char *name;
    char letter;
    enum value value;
    const char *placeholder;
    size_t place; /* its offset in the options, or its kind of selector */
    unsigned commands;
    const char *help;
} SPECS[] = {
    {"output", 'o', VALUE_TEXT, "X.ww", AT(output), FOR_IMPORT | FOR_RECORD, "the store to write"},
    {"output", 'o', VALUE_TEXT, "Y.ww", AT(output), FOR_SYMBOLS,
     "write a new store, and leave X.ww as it is"},
    {"format", 0, VALUE_TEXT, "FORMAT", AT(format), FOR_EXPORT, "events, chrome, folded or sqlite"},
    {"stacks", 0, VALUE_TEXT, "WHICH", AT(stacks), FOR_EXPORT, "for folded: cpu, waits or path"},
    {"output", 'o', VALUE_TEXT, "FILE", AT(output), FOR_EXPORT,
     "the file to write, if not standard output"},
    {"force", 'f', VALUE_NONE, "", AT(force), FOR_RECORD | FOR_EXPORT, "replace it if it exists"},
    {"pid", 'p', VALUE_SELECTOR, "PID", SELECT_PID, FOR_LIVE,
     "this process and its descendants; repeat it for more"},
    {"name", 0, VALUE_SELECTOR, "GLOB", SELECT_NAME, FOR_LIVE,
     "the processes of this name, now and later"},
    {"port", 0, VALUE_SELECTOR, "N", SELECT_PORT, FOR_LIVE, "whatever listens on this TCP port"},
    {"unit", 0, VALUE_SELECTOR, "UNIT", SELECT_UNIT, FOR_LIVE,
     "the processes of this systemd unit"},
    {"cgroup", 0, VALUE_SELECTOR, "PATH", SELECT_CGROUP, FOR_LIVE,
     "the processes in this cgroup and below it"},
    {"container", 0, VALUE_SELECTOR, "ID", SELECT_CONTAINER, FOR_LIVE,
     "the container whose id begins with ID"},
    {"on-stall", 0, VALUE_DURATION, "T", AT(on_stall), FOR_TOP, "list stalls of T or more (50ms)"},
    {"all", 'a', VALUE_NONE, "", AT(record.whole_machine), FOR_RECORD, "record the whole machine"},
    {"duration", 'd', VALUE_DURATION, "T", AT(record.duration), FOR_RECORD,
     "stop after T, such as 10s, and end the command"},
    {"on-stall", 0, VALUE_DURATION, "T", AT(on_stall), FOR_RECORD,
     "keep only the seconds around stalls of T or more"},
    {"keep", 0, VALUE_NUMBER, "N", AT(keep), FOR_RECORD, "keep the N longest of those (10)"},
    {"user", 'u', VALUE_TEXT, "NAME", AT(user), FOR_RECORD,
     "run the command as NAME (under sudo: as you)"},
    {"buffer", 0, VALUE_NUMBER, "MB", AT(record.buffer_mb), FOR_LIVE,
     "the kernel's buffer for each CPU (8)"},
    {"full", 0, VALUE_NONE, "", AT(record.full), FOR_LIVE, "keep every event, whatever it costs"},
    {"arguments", 0, VALUE_NONE, "", AT(record.keeps_arguments), FOR_LIVE,
     "keep whole command lines, passwords and all"},
    {"names", 0, VALUE_NONE, "", AT(record.reads_names), FOR_LIVE,
     "read the first bytes of requests, to name them"},
    {"no-preload", 0, VALUE_NONE, "", AT(record.no_preload), FOR_RECORD,
     "load nothing into the command"},
    {"agent", 0, VALUE_NONE, "", AT(record.agent), FOR_RECORD,
     "load an agent into a running JVM for its Java stacks"},
    {"no-samples", 0, VALUE_NONE, "", AT(record.no_samples), FOR_LIVE, "take no CPU samples"},
    {"no-bpf", 0, VALUE_NONE, "", AT(record.no_bpf), FOR_LIVE, "use tracefs, and not BPF"},
    {"no-kernel", 0, VALUE_NONE, "", AT(record.no_kernel), FOR_RECORD,
     "use neither BPF, tracefs nor perf events"},
    {"view", 0, VALUE_TEXT, "NAME", AT(view), FOR_REPORT, "one table, from the list below"},
    {"json", 0, VALUE_NONE, "", AT(json), FOR_REPORT | FOR_WHY | FOR_SQL | FOR_WHATIF | FOR_DIFF,
     "print JSON"},
    {"tsv", 0, VALUE_NONE, "", AT(tsv), FOR_REPORT | FOR_SQL | FOR_WHATIF | FOR_DIFF,
     "print one table as tab-separated values"},
    {"markdown", 0, VALUE_NONE, "", AT(markdown), FOR_REPORT, "print Markdown that fits a ticket"},
    {"cpus", 0, VALUE_TEXT, "N,...", AT(cpus), FOR_WHATIF,
     "with this many CPUs; a list gives a curve"},
    {"without", 0, VALUE_LIST, "OBJECT", AT(without), FOR_WHATIF, "if nobody waited for it"},
    {"faster", 0, VALUE_LIST, "NAME=F", AT(faster), FOR_WHATIF,
     "if a thread, object or function were F times as fast"},
    {"recorded-cpus", 0, VALUE_NUMBER, "N", AT(choice.cpus), FOR_WHATIF,
     "the CPUs that the program had"},
    {"fail-if-slower", 0, VALUE_TEXT, "P%", AT(slower), FOR_DIFF,
     "exit with 1 if a new run is that much slower"},
    {"stall", 0, VALUE_NONE, "", AT(stall), FOR_VIEWER, "open at the worst stall"},
    {"at", 0, VALUE_MOMENT, "TIME", AT(at), FOR_WHY, "explain the stall at TIME, not the worst"},
    {"pid", 0, VALUE_NUMBER, "PID", AT(choice.pid), FOR_PROGRAM,
     "analyse this process and its descendants"},
    {"all", 0, VALUE_NONE, "", AT(choice.all), FOR_PROGRAM, "analyse every thread in the trace"},
    {"cpus", 0, VALUE_NUMBER, "N", AT(choice.cpus), FOR_PROGRAM & ~FOR_WHATIF,
     "the CPUs that the program had"},
    {"end-thread", 0, VALUE_TEXT, "THREAD", AT(choice.end_thread), FOR_PROGRAM,
     "walk the critical path back from this thread's end"},
    {"follow-holders", 0, VALUE_NONE, "", AT(choice.follow_holders), FOR_PROGRAM,
     "keep the path on a lock's holder past the wait's start"},
    {"jobs", 0, VALUE_JOBS, "KIND", AT(choice.jobs), FOR_PROGRAM,
     "explain these: requests, spans, run or cycles"},
    {"idle", 0, VALUE_LIST, "FUNCTION", AT(choice.idle), FOR_PROGRAM,
     "waits under this function are waits for work"},
    {"not-idle", 0, VALUE_LIST, "FUNCTION", AT(choice.not_idle), FOR_PROGRAM,
     "waits under this function, or of this service, are not"},
    {"thread", 0, VALUE_LIST, "THREAD", AT(threads), FOR_ANALYSIS,
     "only this tid, name or glob ('worker-*'); it repeats"},
    {"thread", 0, VALUE_TEXT, "THREAD", AT(stalled_thread), FOR_RECORD,
     "only stalls of this tid, name or glob ('worker-*')"},
    {"service", 0, VALUE_TEXT, "SERVICE", AT(service), FOR_ANALYSIS,
     "only the requests to this address, port or program"},
    {"object", 0, VALUE_TEXT, "OBJECT", AT(object), FOR_ANALYSIS,
     "only this address, kind, name or glob"},
    {"from", 0, VALUE_MOMENT, "TIME", AT(from), FOR_ANALYSIS,
     "only from TIME: +150ms, 14:03:22.5 or 44.25 (seconds)"},
    {"to", 0, VALUE_MOMENT, "TIME", AT(to), FOR_ANALYSIS, "only until TIME"},
    {"source-dir", 0, VALUE_TEXT, "DIR", AT(source_folder), FOR_ANALYSIS | FOR_TOP,
     "where the source is now"},
    {"mouse", 0, VALUE_NONE, "", AT(mouse), FOR_VIEWER, "use the mouse; M turns it on and off"},
    {"keys", 0, VALUE_NONE, "", AT(keys), FOR_VIEWER, "list the viewer's keys"},
    {"help", 'h', VALUE_NONE, "", AT(help), FOR_ALL, "show this help"},
    {"version", 0, VALUE_NONE, "", AT(version), FOR_VIEWER, "show the version"},
};

static bool set_number(const struct option_spec *spec, const char *text, int32_t *number,
                       struct error *error)
{
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || value > INT32_MAX)
        return FAIL(error, "--%s takes a whole number above 0, not '%s'", spec->name, text);
    *number = (int32_t)value;
    return true;
}

static bool set_jobs(const char *text, uint32_t *jobs, struct error *error)
{
    for (uint32_t kind = 0; kind < JOB_KIND_COUNT; kind++) {
        if (strcmp(text, JOB_KIND_PLURALS[kind]) == 0) {
            *jobs = kind + 1;
            return true;
        }
    }
    return FAIL(error, "--jobs takes requests, spans, run or cycles, not '%s'", text);
}

static bool add_selector(struct selectors *selectors, const struct option_spec *spec,
                         const char *text, struct error *error)
{
    struct selector selector = {.kind = (enum selector_kind)spec->place, .text = text};
    const bool is_number = selector.kind == SELECT_PID || selector.kind == SELECT_PORT;
    if (is_number && !set_number(spec, text, &selector.number, error))
        return false;
    if (!*text)
        return FAIL(error, "--%s needs a value", spec->name);
    if (selector.kind == SELECT_PORT && selector.number > UINT16_MAX)
        return FAIL(error, "--port takes a number up to %d, not '%s'", UINT16_MAX, text);
    if (selectors->count == COUNT_OF(selectors->items))
        return FAIL(error,
                    "name %zu things to record at most; --name or --cgroup can stand for many",
                    selectors->count);
    selectors->items[selectors->count++] = selector;
    return true;
}

static bool set_option(struct options *options, const struct option_spec *spec, const char *text,
                       struct error *error)
{
    if (spec->value == VALUE_SELECTOR)
        return add_selector(&options->record.selectors, spec, text, error);
    void *member = (char *)options + spec->place;
    struct text_list *list = member;
    switch (spec->value) {
    case VALUE_NONE:
        *(bool *)member = true;
        return true;
    case VALUE_TEXT:
        *(const char **)member = text;
        return *text || FAIL(error, "--%s needs a value", spec->name);
    case VALUE_LIST:
        if (list->count == COUNT_OF(list->items))
            return FAIL(error, "--%s may be given %zu times at most", spec->name, list->count);
        list->items[list->count++] = text;
        return true;
    case VALUE_DURATION:
        return (nanos_parse(text, member) && *(nanos *)member > 0) ||
               FAIL(error, "--%s takes a length of time such as 100ms or 10s, not '%s'", spec->name,
                    text);
    case VALUE_JOBS:
        return set_jobs(text, member, error);
    case VALUE_NUMBER:
        return set_number(spec, text, member, error);
    default:
        ((struct moment *)member)->text = text;
        return clock_is_time(text) ||
               FAIL(error, "--%s takes a time such as " CLOCK_FORMS ", not '%s'", spec->name, text);
    }
}

static const struct option_spec *spec_of(int code, enum command_bit command)
{
    if (code >= FIRST_LONG_CODE)
        return &SPECS[code - FIRST_LONG_CODE];
    for (const struct option_spec *spec = SPECS; spec < SPECS + COUNT_OF(SPECS); spec++)
        if (spec->letter == code && spec->commands & command)
            return spec;
    return NULL;
}

/* `earlier` is the value that the option had been given, or NULL. */
static bool check_repetition(const struct option_spec *spec, const char *earlier, const char *text,
                             struct error *error)
{
    const bool takes_many = spec->value == VALUE_LIST || spec->value == VALUE_SELECTOR;
    if (takes_many || !earlier || strcmp(earlier, text) == 0)
        return true;
    return FAIL(error, "--%s takes one value, and was given both '%s' and '%s'", spec->name,
                earlier, text);
}

static bool check_conflicts(const struct options *options, struct error *error)
{
    if (options->json && options->tsv)
        return FAIL(error, "choose one of --json and --tsv");
    if (options->markdown && (options->json || options->tsv))
        return FAIL(error, "choose one of --markdown and --%s", options->json ? "json" : "tsv");
    if (options->choice.all && options->choice.pid)
        return FAIL(error, "choose one of --pid and --all");
    return true;
}

bool options_parse(struct options *options, enum command_bit command, int argc, char **argv,
                   struct error *error)
{
    struct option longs[COUNT_OF(SPECS) + 1] = {0};
    /* What follows the command's name is the command's. */
    struct label letters = label(command == FOR_RECORD ? "+:" : ":");
    for (size_t i = 0, count = 0; i < COUNT_OF(SPECS); i++) {
        const struct option_spec *spec = &SPECS[i];
        if (!(spec->commands & command))
            continue;
        longs[count++] =
            (struct option){spec->name, spec->value != VALUE_NONE, NULL, FIRST_LONG_CODE + (int)i};
        if (spec->letter)
            letters = label("%s%c%s", letters.text, spec->letter, spec->value ? ":" : "");
    }
    /* A query may begin with a comment, which getopt would take for an option. */
    for (int i = 0; command == FOR_SQL && i < argc; i++)
        if (strncmp(argv[i], "-- ", 3) == 0)
            argv[i] += strcspn(argv[i], "\n");
    *options = (struct options){0};
    const char *given[COUNT_OF(SPECS)] = {0};
    for (int code; (code = getopt_long(argc, argv, letters.text, longs, NULL)) != -1;) {
        const struct option_spec *spec = spec_of(code, command);
        if (code == ':')
            return FAIL(error, "%s needs a value", argv[optind - 1]);
        if (!spec && optopt > 0 && optopt < FIRST_LONG_CODE)
            return FAIL(error, "unknown option '-%c'", optopt);
        if (!spec)
            return FAIL(error, "unknown option '%s'", argv[optind - 1]);
        if (!check_repetition(spec, given[spec - SPECS], optarg, error) ||
            !set_option(options, spec, optarg, error))
            return false;
        given[spec - SPECS] = optarg;
        options->has_any = true;
    }
    options->operands = argv + optind;
    options->operand_count = argc - optind;
    return check_conflicts(options, error);
}

void options_print_help(FILE *out, enum command_bit command)
{
    for (const struct option_spec *spec = SPECS; spec < SPECS + COUNT_OF(SPECS); spec++) {
        const struct label letter = spec->letter ? label("-%c, ", spec->letter) : (struct label){0};
        if (spec->commands & command)
            fprintf(out, "  %-21s%s\n",
                    label("%s--%s %s", letter.text, spec->name, spec->placeholder).text,
                    spec->help);
    }
}
