#include "record/selection/candidates.h"

#include <string.h>

void candidates_add(struct candidate_search *search, int32_t pid, const char *key, bool matches)
{
    if (search->chosen_key)
        matches = strcmp(key, search->chosen_key) == 0;
    if (matches || search->wants_all)
        VEC_PUSH(&search->found,
                 (struct selector_candidate){pid, names_intern(&search->keys, key), matches});
}
