/* Runs side by side. Threads and objects are matched by name and site, never by address. */
#ifndef WW_ANALYSIS_TABLES_COMPARE_H
#define WW_ANALYSIS_TABLES_COMPARE_H

#include "analysis/wording/page.h"

#define RUNS_MAX 16

enum section {
    SECTION_TIME,
    SECTION_LEVEL,
    SECTION_PATH,
    SECTION_THREAD,
    SECTION_OBJECT,
    SECTION_COUNT,
};

struct measure {
    enum section section;
    name_id name;
    nanos values[RUNS_MAX];
    uint32_t present; /* a bit for each run */
};

/* A zeroed one has no runs. */
struct comparison {
    size_t runs;
    const char *titles[RUNS_MAX];
    struct names names;
    VEC(struct measure) measures; /* the first is the elapsed time */
    struct map by_name;
    struct column columns[RUNS_MAX + 3];
    struct table_type type;
};

extern const char *const SECTION_NAMES[SECTION_COUNT];

/* Borrows `title`. The analysis may be closed afterwards. */
void comparison_add(struct comparison *comparison, const char *title,
                    const struct analysis *analysis);
/* After the last run. */
void comparison_finish(struct comparison *comparison);
/* With SECTION_COUNT, of all. */
struct table comparison_table(const struct comparison *comparison, enum section section);
void comparison_free(struct comparison *comparison);

#endif
