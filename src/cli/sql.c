#include "cli/command.h"
#include "db/query.h"
#include "report/report.h"

static void fill(const struct table *table, size_t number, struct row *row)
{
    const struct query_result *result = table->source;
    for (size_t i = 0; i < result->column_count; i++) {
        const struct query_value *value = &result->values.items[number * result->column_count + i];
        row->cells[i] = (struct cell){
            value->number,
            value->type > QUERY_INTEGER ? names_text(&result->names, value->text) : NULL,
            value->type == QUERY_NULL, .is_real = value->type == QUERY_REAL};
    }
}

static bool print_result(const struct options *options, const struct analysis *analysis,
                         const struct query_result *result, struct error *error)
{
    _Static_assert(QUERY_COLUMNS_MAX <= TABLE_COLUMNS_MAX, "a result fits a table");
    struct column columns[QUERY_COLUMNS_MAX];
    for (size_t i = 0; i < result->column_count; i++) {
        const char *name = names_text(&result->names, result->columns[i]);
        columns[i] = (struct column){name, name, CELL_NUMBER, 0};
    }
    for (size_t i = 0; result->column_count && i < result->values.count; i++)
        if (result->values.items[i].type == QUERY_TEXT)
            columns[i % result->column_count].type =
                (i + 1) % result->column_count ? CELL_TEXT : CELL_SENTENCE;
    const struct table_type type = {columns, result->column_count, fill, "No rows."};
    const struct table table = {&type, analysis, result,
                                .count = result->values.count / MAX(result->column_count, 1)};
    struct page page = session_page();
    if (options->json)
        report_json_rows(stdout, table);
    else if (options->tsv)
        report_tsv(stdout, &table);
    else
        page_add_table(&page, table, SIZE_MAX, 0);
    return session_print_page(analysis, &page, error);
}

static bool query(const struct options *options, struct analysis *analysis, struct error *error)
{
    struct query_result result;
    const bool done =
        store_query(analysis->store, &analysis->filter, options->operands[1], &result, error) &&
        print_result(options, analysis, &result, error);
    query_result_free(&result);
    return done;
}

static int run(const struct options *options, struct error *error)
{
    return session_run(options, query, error);
}

const struct command SQL_COMMAND = {
    .name = "sql",
    .bit = FOR_SQL,
    .usage = "sql TRACE QUERY [--json | --tsv]",
    .purpose = "query threads, objects, stalls, requests, slices, waits, the path and more",
    .examples = "  whywait sql run.ww 'SELECT name, sum(duration_ns) FROM path GROUP BY thread'\n",
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
