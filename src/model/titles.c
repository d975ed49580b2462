#include "model/titles.h"

/* Enough for a hundred processes that change their titles at every look for a minute. */
#define TITLES_MAX 32768

static void drop_shorter_than(struct titles *titles, nanos least)
{
    size_t kept = 0;
    map_free(&titles->latest);
    VEC_EACH (title, &titles->all) {
        if (title->last_seen - title->first_seen < least) {
            map_remove(&titles->latest, 0, title->process);
            continue;
        }
        map_put(&titles->latest, 0, title->process, (uint32_t)kept + 1);
        titles->all.items[kept++] = *title;
    }
    titles->all.count = kept;
}

void titles_note(struct titles *titles, process_id process, nanos time, name_id text)
{
    const uint32_t latest = map_get(&titles->latest, 0, process);
    if (latest && titles->all.items[latest - 1].text == text) {
        titles->all.items[latest - 1].last_seen =
            MAX(titles->all.items[latest - 1].last_seen, time);
        return;
    }
    if (titles->all.count >= TITLES_MAX)
        for (nanos least = 1; titles->all.count > TITLES_MAX / 2;
             least = MIN(least, NANOS_MAX) * 2 + 1)
            drop_shorter_than(titles, least);
    VEC_PUSH(&titles->all, (struct title){time, time, process, text});
    map_put(&titles->latest, 0, process, (uint32_t)titles->all.count);
}

name_id titles_find(const struct titles *titles, process_id process, nanos time)
{
    name_id nearest = 0;
    nanos least = INT64_MAX;
    VEC_EACH (title, &titles->all) {
        const nanos distance = MAX(title->first_seen - time, time - title->last_seen);
        if (title->process == process && distance < least) {
            least = distance;
            nearest = title->text;
        }
    }
    return nearest;
}

void titles_free(struct titles *titles)
{
    VEC_FREE(&titles->all);
    map_free(&titles->latest);
}
