#include "record/libraries.h"

#include <string.h>

#include "base/buffer.h"

char *libraries_find(const char *name)
{
    static const char *const PLACES[] = {"", "../lib/whywait/"};
    char *program = realpath("/proc/self/exe", NULL);
    char *found = NULL;
    for (size_t i = 0; program && !found && i < COUNT_OF(PLACES); i++) {
        struct buffer path = {0};
        buffer_printf(&path, "%.*s%s%s", (int)(basename(program) - program), program, PLACES[i],
                      name);
        found = realpath(path.items, NULL);
        VEC_FREE(&path);
    }
    free(program);
    return found;
}
