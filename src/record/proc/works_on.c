#include "record/proc/works_on.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

enum rank {
    RANK_NONE,
    RANK_SUPPORT,
    RANK_OUTPUT,
    RANK_INPUT,
};

/* A compiler's passes hand each other files with random names. */
static const char *const TEMPORARY[] = {"cc??????.*", "*.tmp", "tmp.??????????"};
/* Many commands of one build name these besides what each is about. */
static const char *const SUPPORT[] = {"*.h",  "*.hh",  "*.hpp", "*.gch",  "*.pch",  "*.d",
                                      "*.o",  "*.a",   "*.so",  "*.so.*", "*.rlib", "*.rmeta",
                                      "*.ld", "*.map", "*.rsp", "*.conf", "*.cfg"};
/* Every package has such files and folders, so they are named with the folder above. */
static const char *const UNTELLING[] = {"lib.rs",      "main.rs",  "build.rs", "mod.rs",
                                        "__main__.py", "setup.py", "index.js", "src"};

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static enum rank rank_of(const char *name, bool is_output)
{
    if (matches(name, TEMPORARY, COUNT_OF(TEMPORARY)))
        return RANK_NONE;
    if (is_output)
        return RANK_OUTPUT;
    return matches(name, SUPPORT, COUNT_OF(SUPPORT)) ? RANK_SUPPORT : RANK_INPUT;
}

static const char *telling_end(const char *path)
{
    const char *start = basename(path);
    for (const char *end = start + strlen(start); start > path;) {
        if (!matches(label("%.*s", (int)(end - start), start).text, UNTELLING, COUNT_OF(UNTELLING)))
            break;
        for (end = --start; start > path && start[-1] != '/';)
            start--;
    }
    return start + (*start == '/');
}

/* gcc names its source twice, the second time without the folder. */
static bool is_repeated(const struct works_on *choice, const char *path)
{
    return strcmp(basename(choice->first.text), basename(path)) == 0 ||
           strcmp(basename(choice->second.text), basename(path)) == 0;
}

void works_on_offer(struct works_on *choice, const char *path, size_t length, bool is_output)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%.*s", (int)length, path);
    const enum rank rank = rank_of(basename(whole), is_output);
    if (rank == RANK_NONE || rank < choice->rank)
        return;
    if (rank > choice->rank)
        *choice = (struct works_on){.rank = (uint8_t)rank};
    if (is_repeated(choice, whole))
        return;
    if (choice->count < 2)
        *(choice->count ? &choice->second : &choice->first) = label("%s", telling_end(whole));
    choice->count++;
}

struct label works_on_text(const struct works_on *choice)
{
    /* A linker's objects say nothing of what it makes. Its output does, once that exists. */
    if (choice->count > 2 && choice->rank == RANK_SUPPORT)
        return (struct label){0};
    if (choice->count > 2)
        return label("%s and %u more", choice->first.text, choice->count - 1);
    return choice->count == 2 ? label("%s %s", choice->first.text, choice->second.text)
                              : choice->first;
}
