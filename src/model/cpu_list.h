/* Sets of CPUs, written as the kernel writes them: "0-3,8". */
#ifndef WW_MODEL_CPU_LIST_H
#define WW_MODEL_CPU_LIST_H

#include "model/event.h"

static inline bool affinity_has(const struct affinity *affinity, uint32_t cpu)
{
    return cpu < AFFINITY_CPUS && affinity->words[cpu / 64] >> cpu % 64 & 1;
}

name_id cpu_list_of(struct names *names, const struct affinity *affinity);
/* Adds the CPUs of the list, as far as it can be read. */
void cpu_list_add_to(const char *list, struct affinity *affinity);
uint32_t affinity_count(const struct affinity *affinity);

#endif
