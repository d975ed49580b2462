/* Stacks merged into a tree by function name, under their family of threads. */
#ifndef WW_PRESENT_TABLES_FLAME_TREE_H
#define WW_PRESENT_TABLES_FLAME_TREE_H

#include "base/buffer.h"
#include "explain/totals/flame.h"

enum flame_part {
    PART_THREADS,
    PART_OWN,
    PART_LIBRARY,
    PART_KERNEL,
    PART_WAIT,
};

struct flame_node {
    uint32_t parent, child, sibling; /* 0 for none; children come heaviest first */
    uint32_t depth;
    name_id name;
    enum flame_part part;
    nanos weight, own_weight;
    int64_t count;
    struct link link; /* to the heaviest stack through it */
    nanos heaviest;
};

/* Node 0 is the root. */
struct flame {
    VEC(struct flame_node) nodes;
    struct names names;
    bool in_time; /* weights are nanoseconds, and not counts of some event */
    bool is_estimate;
};

void flame_build(const struct analysis *analysis, enum flame_kind kind, struct flame *flame);
/* The same from probes, which takes about as long for any trace. */
void flame_estimate(const struct analysis *analysis, enum flame_kind kind, struct flame *flame);
/* The node that has the names of the other's `node` and of its callers, or else its nearest caller.
 */
uint32_t flame_find_like(const struct flame *flame, const struct flame *other, uint32_t node);
/* The names from the root to the node, joined by semicolons. For a screen, `brief` keeps only the
 * innermost of a wait's frames in the kernel, which would crowd out those of the program. */
void flame_fold(const struct flame *flame, uint32_t node, bool brief, struct buffer *out);

void flame_free(struct flame *flame);

#endif
