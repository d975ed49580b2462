/* Cgroups, and the systemd units and containers that show in their paths, so that no daemon has to
 * be asked:
 *
 *     /system.slice/nginx.service
 *     /system.slice/docker-ID.scope      /docker/ID /kubepods.slice/.../cri-containerd-ID.scope
 */
#include <string.h>

#include "base/buffer.h"
#include "record/proc/cgroup_mounts.h"
#include "record/selection/candidates.h"

#define CONTAINER_ID_DIGITS 64

/* Where one process is, in one hierarchy. */
struct place {
    int32_t pid;
    const char *controllers, *path;
};

static void each_place(struct candidate_search *search, const void *context,
                       void (*take)(struct candidate_search *, struct place, const void *context))
{
    VEC_EACH (pid, search->processes) {
        struct proc_text file;
        struct place place = {.pid = *pid};
        proc_read(&file, "/proc/%d/cgroup", *pid);
        for (char *rest = file.text; cgroup_next_line(&rest, &place.controllers, &place.path);)
            take(search, place, context);
    }
}

static void add_by_path(struct candidate_search *search, struct place place, const void *context)
{
    const char *wanted = context;
    const bool is_inside = cgroup_path_below(place.path, wanted) != NULL;
    candidates_add(search, place.pid, is_inside ? wanted : place.path, is_inside);
}

struct folder_search {
    const char *folder;
    struct cgroup_mounts mounts;
};

static void add_by_folder(struct candidate_search *search, struct place place, const void *context)
{
    const struct folder_search *wanted = context;
    struct cgroup cgroup = {.path = names_intern(&search->keys, place.path),
                            .controllers = names_intern(&search->keys, place.controllers)};
    if (cgroup_mounts_locate(&wanted->mounts, &search->keys, &cgroup))
        add_by_path(search,
                    (struct place){place.pid, .path = names_text(&search->keys, cgroup.folder)},
                    wanted->folder);
}

/* It is given as its folder, or as /proc shows it. */
void candidates_by_cgroup(struct candidate_search *search)
{
    static const char MOUNTS[] = "/sys/fs/cgroup";
    const char *given = search->selector->text;
    const bool is_folder = cgroup_path_below(given, MOUNTS) != NULL;
    /* The folders of version 1 have links to them, as "cpu" for "cpu,cpuacct". */
    char *folder = is_folder ? realpath(given, NULL) : NULL;
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", *given == '/' ? "" : "/", folder ? folder : given);
    while (path.count > 1 && path.items[path.count - 1] == '/')
        path.items[--path.count] = '\0';
    struct folder_search wanted = {.folder = path.items};
    if (is_folder) {
        cgroup_mounts_read(&wanted.mounts, &search->keys, "/proc/self/mountinfo", "");
        each_place(search, &wanted, add_by_folder);
    } else {
        each_place(search, path.items, add_by_path);
    }
    cgroup_mounts_free(&wanted.mounts);
    VEC_FREE(&path);
    free(folder);
}

static bool ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Units of one name may run for several users, so the key of one that matches is its whole path. */
static void add_by_unit(struct candidate_search *search, struct place place, const void *context)
{
    const char *wanted = context;
    for (const char *end = place.path; *end == '/';) {
        const char *start = end + 1;
        end = strchrnul(start, '/');
        const struct label unit = label("%.*s", (int)(end - start), start);
        if (strcmp(unit.text, wanted) == 0)
            candidates_add(search, place.pid,
                           label("%.*s", (int)(end - place.path), place.path).text, true);
        else if (ends_with(unit.text, ".service"))
            candidates_add(search, place.pid, unit.text, false);
    }
}

void candidates_by_unit(struct candidate_search *search)
{
    const char *given = search->selector->text;
    const bool has_type =
        ends_with(given, ".service") || ends_with(given, ".scope") || ends_with(given, ".slice");
    each_place(search, label("%s%s", given, has_type ? "" : ".service").text, add_by_unit);
}

static void add_by_container(struct candidate_search *search, struct place place,
                             const void *context)
{
    const char *wanted = context;
    /* Podman and CRI-O keep a monitor beside each container, under the same id. */
    if (strstr(place.path, "-conmon-"))
        return;
    for (const char *at = place.path; *at;) {
        const size_t digits = strspn(at, "0123456789abcdef");
        if (digits == CONTAINER_ID_DIGITS) {
            const struct label id = label("%.*s", CONTAINER_ID_DIGITS, at);
            candidates_add(search, place.pid, id.text,
                           strncmp(id.text, wanted, strlen(wanted)) == 0);
        }
        at += MAX(digits, 1);
    }
}

void candidates_by_container(struct candidate_search *search)
{
    each_place(search, search->selector->text, add_by_container);
}

struct label candidates_home_of(int32_t pid)
{
    const struct ids pids = {&pid, .count = 1};
    struct candidate_search search = {.processes = &pids, .wants_all = true};
    each_place(&search, "", add_by_container);
    const bool is_in_container = search.found.count > 0;
    if (!is_in_container)
        each_place(&search, "/", add_by_unit);
    /* A user's own units lie inside that of their manager, so the innermost is meant. */
    const char *key =
        search.found.count ? names_text(&search.keys, VEC_LAST(&search.found)->key) : "";
    const size_t length = is_in_container
                              ? SHORT_ID_DIGITS
                              : MAX(strlen(key), strlen(".service")) - strlen(".service");
    const struct label home = label("%.*s", (int)length, key);
    names_free(&search.keys);
    VEC_FREE(&search.found);
    return home;
}
