#include "watch/machine/tables.h"

#include <math.h>
#include <string.h>

#include "present/tables/cells.h"

static const struct column PROCESS_COLUMNS[] = {
    {"pid", "pid", CELL_NUMBER, 0},
    {"for_cpu_ns", "for a CPU", CELL_SPAN, 0},
    {"for_quota_ns", "for quota", CELL_SPAN, 0},
    {"for_disk_ns", "for disk", CELL_SPAN, 0},
    {"running_ns", "running", CELL_SPAN, 0},
    {"threads", "threads", CELL_NUMBER, 1},
    {"command", "command", CELL_SENTENCE, 0},
};

static struct cell whole_milliseconds(nanos time)
{
    return optional((time + MILLISECOND / 2) / MILLISECOND * MILLISECOND);
}

static const char *without_folder(const char *command)
{
    const char *slash = *command == '/' ? memrchr(command, '/', strcspn(command, " ")) : NULL;
    return slash && slash[1] ? slash + 1 : command;
}

static void fill_process(const struct table *table, size_t index, struct row *row)
{
    const struct process_wait *wait = (const struct process_wait *)table->source + index;
    struct cell *cell = row->cells;
    *cell++ = number(wait->pid);
    *cell++ = whole_milliseconds(wait->for_cpu - wait->throttled);
    *cell++ = whole_milliseconds(wait->throttled);
    *cell++ = whole_milliseconds(wait->for_disk);
    *cell++ = whole_milliseconds(wait->running);
    *cell++ = number(wait->threads);
    *cell = text(without_folder(wait->command.text));
}

struct table process_table(const struct process_wait *rows, size_t count)
{
    TABLE_TYPE(TYPE, PROCESS_COLUMNS, fill_process, "None.");
    return (struct table){&TYPE, .source = rows, .count = count};
}

/* The columns that every row has hold still. Those of rare waits come when they have something. */
static const struct column SERVICE_COLUMNS[] = {
    {"name", "service", CELL_TEXT, 0},
    {"ports", "port", CELL_TAIL, 0},
    {"home", "unit or container", CELL_TEXT, 1},
    {"requests_a_second", "req/s", CELL_NUMBER, 0},
    {"p99_ns", "p99", CELL_SPAN, 0},
    {"slow", "slow", CELL_NUMBER, 0},
    {"for_cpu_ns", "for a CPU", CELL_SPAN, 0},
    {"for_quota_ns", "for quota", CELL_SPAN, 2},
    {"for_disk_ns", "for disk", CELL_SPAN, 2},
    {"running_ns", "running", CELL_SPAN, 3},
    {"pid", "pid", CELL_NUMBER, 4},
};

static struct label ports_of(const struct machine_service *service)
{
    const int32_t *ports = service->ports.items;
    if (!service->ports.count)
        return label("%s", basename(service->path.text));
    if (service->ports.count == 2)
        return label("%d,%d", ports[0], ports[1]);
    return service->ports.count > 2 ? label("%d +%zu", *ports, service->ports.count - 1)
                                    : label("%d", *ports);
}

/* An interpreter's name says less than what it runs. */
static const char *name_of(const struct service_row *row)
{
    static const char *const INTERPRETERS[] = {"python", "node", "java", "ruby", "perl"};
    const char *name = row->service->name.text;
    for (size_t i = 0; i < COUNT_OF(INTERPRETERS) && *row->waits.command.text; i++)
        if (strncmp(name, INTERPRETERS[i], strlen(INTERPRETERS[i])) == 0)
            return without_folder(row->waits.command.text);
    return name;
}

static struct cell rate_of(const struct service_row *service, struct row *row)
{
    const bool is_small = service->rate > 0 && service->rate < 10;
    struct cell cell = kept(row, label("%s%.*f", service->is_estimate && service->rate ? "~" : "",
                                       is_small, service->rate));
    cell.number = llround(service->rate);
    cell.absent = !service->is_counted;
    return cell;
}

static void fill_service(const struct table *table, size_t index, struct row *row)
{
    const struct service_row *service = (const struct service_row *)table->source + index;
    const struct process_wait *waits = &service->waits;
    struct cell *cell = row->cells;
    *cell++ = text(name_of(service));
    *cell++ = kept(row, ports_of(service->service));
    *cell++ = text(service->service->home.text);
    *cell++ = rate_of(service, row);
    *cell++ = optional(service->p99);
    *cell++ = optional(service->slow);
    *cell++ = whole_milliseconds(waits->for_cpu - waits->throttled);
    *cell++ = whole_milliseconds(waits->throttled);
    *cell++ = whole_milliseconds(waits->for_disk);
    *cell++ = whole_milliseconds(waits->running);
    *cell = number(waits->pid);
}

struct table service_table(const struct service_row *rows, size_t count)
{
    TABLE_TYPE(TYPE, SERVICE_COLUMNS, fill_service, "None.");
    return (struct table){&TYPE, .source = rows, .count = count};
}
