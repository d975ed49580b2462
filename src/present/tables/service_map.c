/* The map of services, as a table whose first column draws who calls whom. */
#include "explain/jobs/service_map.h"

#include "base/text.h"
#include "present/tables/cells.h"
#include "present/wording/services.h"

static const struct column COLUMNS[] = {
    {NULL, "who calls whom", CELL_SENTENCE, 0},
    {"caller", NULL, CELL_TEXT, 0},
    {"name", NULL, CELL_TEXT, 0},
    {"requests_a_second", "requests/s", CELL_NUMBER, 0},
    {"p50_ns", "median", CELL_SPAN, 2},
    {"p99_ns", "p99", CELL_SPAN, 0},
    {"max_ns", "max", CELL_SPAN, 0},
    {"calls", NULL, CELL_NUMBER, 0},
    {"calls_a_request", "calls each", CELL_NUMBER, 1},
    {"recorded", NULL, CELL_NUMBER, 0},
};

static struct label branch_to(const struct service_node *node)
{
    static const char *const LINES[][4] = {{"  ", "│ ", "└→ ", "├→ "}, {"  ", "| ", "`> ", "|> "}};
    struct label branch = {0};
    for (uint32_t depth = 1; depth <= node->depth; depth++) {
        const bool goes_on = node->continued >> depth & 1;
        branch = label("%s%s%s", branch.text,
                       LINES[text_is_ascii()][2 * (depth == node->depth) + goes_on],
                       depth < node->depth ? " " : "");
    }
    return branch;
}

static struct cell ratio(struct row *row, double value)
{
    struct cell cell = kept(row, label("%.*f", value < 0.1 ? 3 : value < 100, value));
    cell.number = (int64_t)(value * 1000); /* for sorting */
    cell.is_real = true;
    cell.absent = value == 0;
    return cell;
}

/* A peer that is not recorded is known only by its caller's calls. */
static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct analysis *analysis = table->analysis;
    const struct service_node *node = (const struct service_node *)table->source + index;
    const struct service_total *total = node->total;
    const nanos length = MAX(analysis->totals.end - analysis->totals.start, 1);
    const int64_t count = total ? total->requests : node->calls;
    const char *note = !total               ? " (not recorded)"
                       : node->is_repeated  ? " (as above)"
                       : total->is_estimate ? " (estimated)"
                                            : "";
    struct cell *cell = row->cells;
    *cell++ = kept(row, label("%s%s%s", branch_to(node).text,
                              services_short_name(analysis, node->endpoint).text, note));
    *cell++ = text(words_endpoint(analysis, node->caller));
    *cell++ = text(words_endpoint(analysis, node->endpoint));
    *cell++ = ratio(row, (double)count * SECOND / (double)length);
    *cell++ = optional(total ? total->p50 : node->p50);
    *cell++ = optional(total ? total->p99 : node->p99);
    *cell++ = optional(total ? total->max : node->max);
    *cell++ = optional(node->calls);
    *cell++ = ratio(row, node->calls_a_request);
    *cell = number(total != NULL);
    row->link.service = total ? node->endpoint : 0;
}

struct table table_of_service_map(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, COLUMNS, fill, "No requests were seen.");
    struct service_map map;
    (void)about;
    service_map_make(analysis, &map);
    return (struct table){&TYPE, analysis, map.items, map.count, .owned = map.items};
}
