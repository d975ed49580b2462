#include "model/cpu_list.h"

#include "base/buffer.h"

name_id cpu_list_of(struct names *names, const struct affinity *affinity)
{
    struct buffer list = {0};
    for (uint32_t cpu = 0; cpu < AFFINITY_CPUS; cpu++) {
        if (!affinity_has(affinity, cpu))
            continue;
        if (!cpu || !affinity_has(affinity, cpu - 1))
            buffer_printf(&list, "%s%u", list.count ? "," : "", cpu);
        else if (!affinity_has(affinity, cpu + 1))
            buffer_printf(&list, "-%u", cpu);
    }
    const name_id name = names_intern(names, buffer_text(&list));
    VEC_FREE(&list);
    return name;
}

void cpu_list_add_to(const char *list, struct affinity *affinity)
{
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const unsigned long first = strtoul(list, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= MIN(last, AFFINITY_CPUS - 1); cpu++)
            affinity->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
}

uint32_t affinity_count(const struct affinity *affinity)
{
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(affinity->words); i++)
        count += (uint32_t)__builtin_popcountll(affinity->words[i]);
    return count;
}
