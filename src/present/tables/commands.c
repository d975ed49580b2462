/* The tables of a build's commands. */
#include "explain/walk/commands.h"
#include "present/tables/cells.h"

/* In a chain, commands with less than this percentage of the path share a row. */
#define OWN_ROW_SHARE 4

/* One command, or several short ones in a row. */
struct link_of_chain {
    struct path_command sum; /* its `process` is of the kind that has most of the time */
    nanos lead;              /* of that kind, in a majority vote */
    bool is_long;
    uint32_t count;
};

static const struct column COMMAND_COLUMNS[] = {
    {"start_ns", NULL, CELL_MOMENT, 0},   {NULL, "from", CELL_SPAN, 2},
    {"path_ns", "on path", CELL_SPAN, 0}, {NULL, "of the run", CELL_SHARE, 1},
    {"alone_ns", "alone", CELL_SPAN, 1},  {"name", "command", CELL_SENTENCE, 0},
    {"pid", NULL, CELL_NUMBER, 0},        {"works_on", NULL, CELL_TEXT, 0},
    {"arguments", NULL, CELL_TEXT, 0},
};

static void fill_command(const struct table *table, size_t index, struct row *row)
{
    const struct analysis *analysis = table->analysis;
    const struct link_of_chain *link = (const struct link_of_chain *)table->owned + index;
    const struct path_command *sum = &link->sum;
    const struct process *process = trace_process(analysis->trace, sum->process);
    const struct label name = words_process(analysis, sum->process);
    struct cell *cell = row->cells;
    *cell++ = number(sum->first);
    *cell++ = number(sum->first - analysis->totals.start);
    *cell++ = number(sum->time);
    *cell++ = share_of_window(table, sum->time);
    *cell++ = number(sum->alone);
    *cell++ = kept(row, link->count == 1
                            ? name
                            : label("%u short commands, such as %s", link->count, name.text));
    *cell++ = optional(process->pid);
    *cell++ = text(names_text(&analysis->trace->names, process->works_on));
    *cell = text(words_command(analysis, sum->process));
    row->link = link_to_moment(process->main, 0, sum->first, sum->last);
}

static name_id name_of(const struct trace *trace, process_id process)
{
    return trace_thread(trace, trace_process(trace, process)->main)->name;
}

static void add_to_link(const struct trace *trace, struct link_of_chain *link,
                        const struct path_command *command)
{
    const bool is_alike = name_of(trace, link->sum.process) == name_of(trace, command->process);
    link->sum.last = MAX(link->sum.last, command->last);
    link->sum.time += command->time;
    link->sum.alone += command->alone;
    link->count++;
    link->lead += is_alike && link->count > 1 ? command->time : -command->time;
    if (link->lead < 0) {
        link->lead = -link->lead;
        link->sum.process = command->process;
    }
}

/* Commands with less than `least` on the path share a row with their neighbours. */
static struct table chain_of(const struct analysis *analysis, nanos least)
{
    TABLE_TYPE(TYPE, COMMAND_COLUMNS, fill_command,
               "The critical path runs through no command that another started.");
    struct path_commands commands = path_commands_find(analysis);
    VEC(struct link_of_chain) links = {0};
    VEC_EACH (command, &commands) {
        if (!links.count || command->time >= least || VEC_LAST(&links)->is_long)
            VEC_PUSH(&links, (struct link_of_chain){.sum.first = command->first,
                                                    .is_long = command->time >= least});
        add_to_link(analysis->trace, VEC_LAST(&links), command);
    }
    VEC_FREE(&commands);
    return (struct table){&TYPE, analysis, .count = links.count, .owned = links.items};
}

struct table table_of_commands(const struct analysis *analysis, struct link about)
{
    (void)about;
    return chain_of(analysis, 0);
}

struct table table_of_chain(const struct analysis *analysis, struct link about)
{
    (void)about;
    return chain_of(analysis, totals_path(&analysis->totals) / 100 * OWN_ROW_SHARE);
}
