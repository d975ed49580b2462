#include "watch/process_table.h"

#include <string.h>

#include "present/tables/cells.h"

static const struct column COLUMNS[] = {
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

static void fill(const struct table *table, size_t index, struct row *row)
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

struct table process_table(const struct process_waits *waits)
{
    TABLE_TYPE(TYPE, COLUMNS, fill, "Measuring...");
    return (struct table){&TYPE, .source = waits->ranked.items, .count = waits->ranked.count};
}
