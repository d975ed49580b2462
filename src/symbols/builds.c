#include "symbols/builds.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/progress.h"

#define FOLDERS_DEEP_MAX 32

static bool is_settled(const struct build *build)
{
    return !build->unnamed || (build->module && module_richness(build->module) == SIZE_MAX);
}

/* Takes `fd`. */
static void consider(struct build *build, int fd)
{
    struct module *module = module_from_file(build->path, fd);
    if (!module)
        return;
    const bool is_better =
        strcmp(module_build_id(module).text, build->id) == 0 &&
        module_richness(module) > (build->module ? module_richness(build->module) : 0);
    struct module *worse = is_better ? build->module : module;
    build->module = is_better ? module : build->module;
    if (worse)
        module_free(worse);
}

/* Gives the file's build id, or "". False if that is none of the builds. */
static bool search_file(struct builds *builds, const char *path, struct label *id)
{
    struct module *module = module_from_file(path, module_open_regular(path));
    *id = module ? module_build_id(module) : (struct label){0};
    if (module)
        module_free(module);
    bool is_wanted = false;
    VEC_EACH (build, builds) {
        if (strcmp(build->id, id->text) != 0)
            continue;
        is_wanted = true;
        if (!is_settled(build))
            consider(build, module_open_regular(path));
    }
    return is_wanted;
}

/* Links to files are followed, as in a .build-id folder, but not links to folders. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static bool search_folder(struct builds *builds, const char *path, int depth)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry;
         progress_step("Searching", 0, 0) && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        struct buffer inner = {0};
        struct stat status;
        buffer_printf(&inner, "%s/%s", path, entry->d_name);
        if (lstat(inner.items, &status) == 0 && !S_ISDIR(status.st_mode))
            search_file(builds, inner.items, &(struct label){0});
        else if (depth < FOLDERS_DEEP_MAX)
            search_folder(builds, inner.items, depth + 1);
        VEC_FREE(&inner);
    }
    closedir(folder);
    return true;
}

bool builds_search(struct builds *builds, const char *place, struct error *error)
{
    struct label id;
    if (search_folder(builds, place, 0))
        return progress_check(error);
    if (errno != ENOTDIR || access(place, R_OK) != 0)
        return FAIL(error, "%s: cannot read it: %s", place, strerror(errno));
    if (search_file(builds, place, &id))
        return true;
    if (!*id.text)
        return FAIL(error, "%s is no program, library or debug file with a build id", place);
    return FAIL(error,
                "%s has build id %s, which no stack of the recording has; only the very "
                "build that was recorded will do",
                place, id.text);
}

static size_t read_hexadecimal(const char *text, uint8_t *bytes, size_t room)
{
    size_t count = 0;
    for (; count < room && text[0] && text[1]; text += 2)
        bytes[count++] = (uint8_t)strtoul((const char[]){text[0], text[1], '\0'}, NULL, 16);
    return count;
}

/* libdw looks under /usr/lib/debug, and then asks the servers in DEBUGINFOD_URLS. */
static int open_debug_file(const char *id)
{
    static const Dwfl_Callbacks CALLBACKS = {.find_debuginfo = dwfl_standard_find_debuginfo};
    uint8_t bytes[sizeof(struct label) / 2];
    const size_t length = read_hexadecimal(id, bytes, sizeof bytes);
    Dwfl *session = mem_check(dwfl_begin(&CALLBACKS));
    Dwfl_Module *wanted = dwfl_report_module(session, id, 0, 1);
    char *found = NULL;
    const int fd = wanted && length && dwfl_module_report_build_id(wanted, bytes, length, 0) == 0
                       ? dwfl_standard_find_debuginfo(wanted, NULL, id, 0, NULL, NULL, 0, &found)
                       : -1;
    free(found);
    dwfl_end(session);
    return fd;
}

void builds_search_system(struct builds *builds)
{
    setenv("DEBUGINFOD_TIMEOUT", DEBUGINFOD_PATIENCE, false);
    VEC_EACH (build, builds) {
        if (!progress_step("Searching", (uint64_t)(build - builds->items), builds->count))
            return;
        if (!is_settled(build))
            consider(build, module_open_regular(build->path));
        if (!is_settled(build))
            consider(build, open_debug_file(build->id));
    }
}

void builds_free(struct builds *builds)
{
    VEC_EACH (build, builds)
        if (build->module)
            module_free(build->module);
    VEC_FREE(builds);
}
