/* Runs side by side. What they have in common is matched by name, or else by its place in the code,
 * since addresses, ports and lines change from run to run. */
#ifndef WW_PRESENT_PAGES_COMPARE_H
#define WW_PRESENT_PAGES_COMPARE_H

#include "present/pages/page.h"

#define RUNS_MAX 16

enum section {
    SECTION_TIME,
    SECTION_SERVICE,
    SECTION_HANDLER,
    SECTION_CAUSE, /* its time in one job, on average */
    SECTION_SLOW_CAUSE,
    SECTION_LEVEL,
    SECTION_PATH,
    SECTION_THREAD,
    SECTION_OBJECT,
    SECTION_FUNCTION, /* only for the viewer */
    SECTION_COUNT,
};

struct measure {
    enum section section;
    name_id name;
    const char *words; /* for people, where the name is a term; or NULL */
    nanos values[RUNS_MAX];
    uint32_t present; /* a bit for each run */
    bool decides;     /* whether a run is slower than another */
};

enum comparison_use {
    COMPARISON_TO_PRINT,
    /* It has functions too, and knows a service by its program where the runs' ports differ. */
    COMPARISON_TO_VIEW,
};

struct comparison {
    size_t runs;
    const char *titles[RUNS_MAX];
    struct label endings[RUNS_MAX]; /* "" for a run that ended well */
    bool of_servers;                /* requests lead in every run */
    struct names names;
    VEC(struct measure) measures; /* by section; the first is the elapsed time */
    struct map by_key;
    struct column columns[RUNS_MAX + 4];
    struct table_type type;
};

extern const char *const SECTION_NAMES[SECTION_COUNT];
extern const char *const SECTION_HEADINGS[SECTION_COUNT];

/* Borrows the titles. The analyses are complete, and may be closed afterwards. */
void comparison_make(struct comparison *comparison, char *const *titles,
                     const struct analysis *analyses, size_t runs, enum comparison_use use);
/* A server's critical path says nothing, so the sections that rest on it are left out there. */
bool comparison_shows(const struct comparison *comparison, enum section section);
/* With SECTION_COUNT, of all. */
struct table comparison_table(const struct comparison *comparison, enum section section);
/* A warning for each run that did not end well. */
void comparison_add_endings(struct page *page, const struct comparison *comparison);
void comparison_free(struct comparison *comparison);

#endif
