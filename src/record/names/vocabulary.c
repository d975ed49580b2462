#include "record/names/vocabulary.h"

#include <string.h>

#define SIGHTINGS_NEEDED 3
#define WORDS_MAX 4096

struct room {
    size_t at_once, most;
};

static const struct room FOR_NAMES = {200, REQUEST_NAMES_MAX - 1};
static const struct room FOR_WORDS_AT_A_PLACE = {32, 128};

/* Candidates that share a slot push each other out, which only a frequent one survives. */
static bool has_recurred(struct vocabulary *vocabulary, uint64_t hash)
{
    struct candidate *candidate = &vocabulary->candidates[map_scramble(hash) % CANDIDATES];
    const uint32_t check = (uint32_t)(hash >> 32);
    if (candidate->check != check)
        *candidate = (struct candidate){check, 0};
    return ++candidate->sightings >= SIGHTINGS_NEEDED;
}

static bool has_room(struct vocabulary *vocabulary, struct room room, size_t used, uint64_t hash)
{
    return used < room.at_once || (used < room.most && has_recurred(vocabulary, hash));
}

name_id vocabulary_name(struct vocabulary *vocabulary, const char *text)
{
    const size_t length = strnlen(text, REQUEST_NAME_BYTES_MAX);
    const uint64_t hash = map_hash(text, length);
    name_id name = map_get(&vocabulary->name_ids, 0, hash);
    if (name)
        return name;
    if (!has_room(vocabulary, FOR_NAMES, vocabulary->name_ids.count, hash))
        return names_intern(vocabulary->names, OTHER_REQUESTS);
    name = names_add(vocabulary->names, text, length);
    if (name)
        map_put(&vocabulary->name_ids, 0, hash, name);
    return name;
}

bool vocabulary_admits_word(struct vocabulary *vocabulary, uint64_t place, const void *word,
                            size_t length)
{
    const uint64_t hash = map_scramble(place) ^ map_hash(word, length);
    if (map_get(&vocabulary->words, 0, hash))
        return true;
    const uint32_t used = map_get(&vocabulary->word_counts, 0, place);
    if (vocabulary->words.count == WORDS_MAX ||
        !has_room(vocabulary, FOR_WORDS_AT_A_PLACE, used, hash))
        return false;
    map_put(&vocabulary->words, 0, hash, true);
    map_put(&vocabulary->word_counts, 0, place, used + 1);
    return true;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    map_free(&vocabulary->name_ids);
    map_free(&vocabulary->words);
    map_free(&vocabulary->word_counts);
}
