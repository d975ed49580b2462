/* Bounds the names that a recording keeps. The first few of a kind are taken as they come. Later
 * ones must recur, so that a flood of names that come only once cannot use up the room. */
#ifndef WW_RECORD_NAMES_VOCABULARY_H
#define WW_RECORD_NAMES_VOCABULARY_H

#include <stdbool.h>

#include "model/names.h"

#define REQUEST_NAMES_MAX 500
#define REQUEST_NAME_BYTES_MAX 200
/* Stands for every name that there is no room for. */
#define OTHER_REQUESTS "(other)"
#define CANDIDATES 4096

/* Set `names`, and zero the rest. */
struct vocabulary {
    struct names *names;
    struct map name_ids;    /* by a hash of the text */
    struct map words;       /* a set of hashes of a place and a word */
    struct map word_counts; /* by a hash of the place */
    struct candidate {
        uint32_t check, sightings;
    } candidates[CANDIDATES];
};

name_id vocabulary_name(struct vocabulary *vocabulary, const char *text);
/* Whether a name may have that word at that place, such as after "/api/". `place` is any hash. */
bool vocabulary_admits_word(struct vocabulary *vocabulary, uint64_t place, const void *word,
                            size_t length);
void vocabulary_free(struct vocabulary *vocabulary);

#endif
