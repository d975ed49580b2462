#include "record/proc/cgroup_mounts.h"

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/label.h"

struct cgroup_mount {
    name_id top;     /* the path of the cgroup that is mounted */
    name_id folder;  /* where */
    name_id options; /* which name its controllers, in version 1; 0 for version 2 */
};

const char *cgroup_path_below(const char *path, const char *ancestor)
{
    const size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);
    if (strncmp(path, ancestor, length) != 0)
        return NULL;
    const char *rest = path + length;
    const bool leads_up = strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0;
    if (leads_up || (*rest && *rest != '/'))
        return NULL;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

/* Its lines are like "4:cpu,cpuacct:/path", or "0::/path" for version 2. */
bool cgroup_next_line(char **listing, const char **controllers, const char **path)
{
    char *line = strsep(listing, "\n");
    strsep(&line, ":");
    *controllers = strsep(&line, ":");
    *path = line;
    return line != NULL;
}

bool cgroup_list_has(const char *list, const char *item)
{
    return strstr(label(",%s,", list).text, label(",%s,", item).text) != NULL;
}

/* mountinfo writes a space or a backslash as a backslash and three octal digits. */
static name_id add_unescaped(struct names *names, const char *prefix, const char *field)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s", prefix);
    while (*field) {
        unsigned code = (unsigned char)*field;
        int length = 1;
        if (*field == '\\')
            sscanf(field, "\\%3o%n", &code, &length);
        buffer_printf(&text, "%c", code);
        field += length;
    }
    const name_id name = names_intern(names, buffer_text(&text));
    VEC_FREE(&text);
    return name;
}

/* A line is like "37 36 0:33 /top /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu". */
static void add_line(struct cgroup_mounts *mounts, struct names *names, char *line,
                     const char *root)
{
    enum {
        FIELD_TOP = 3,
        FIELD_FOLDER,
        FIELD_COUNT,
    };
    char *kind = strstr(line, " - cgroup");
    if (!kind)
        return;
    const bool is_version_2 = strncmp(kind, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
    char *options = strrchr(kind, ' ') + 1;
    options[strcspn(options, "\n")] = '\0';
    const char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&line, " ");
    if (!line)
        return;
    const struct cgroup_mount added = {add_unescaped(names, "", fields[FIELD_TOP]),
                                       add_unescaped(names, root, fields[FIELD_FOLDER]),
                                       is_version_2 ? 0 : names_intern(names, options)};
    VEC_EACH (mount, &mounts->all) {
        if (mount->folder == added.folder) {
            *mount = added; /* It hides the earlier one. */
            return;
        }
    }
    VEC_PUSH(&mounts->all, added);
}

void cgroup_mounts_read(struct cgroup_mounts *mounts, struct names *names, const char *mountinfo,
                        const char *root)
{
    FILE *file = fopen(mountinfo, "re");
    if (!file)
        return;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        add_line(mounts, names, line, root);
    free(line);
    fclose(file);
}

/* A controller is in one hierarchy only, so the first tells which. */
static bool is_of_hierarchy(const struct cgroup_mount *mount, const struct names *names,
                            name_id controllers)
{
    if (!controllers || !mount->options)
        return controllers == mount->options;
    const char *list = names_text(names, controllers);
    const struct label first = label("%.*s", (int)strcspn(list, ","), list);
    return cgroup_list_has(names_text(names, mount->options), first.text);
}

bool cgroup_mounts_locate(const struct cgroup_mounts *mounts, struct names *names,
                          struct cgroup *cgroup)
{
    const struct cgroup_mount *widest = NULL;
    const char *longest_rest = "";
    VEC_EACH (mount, &mounts->all) {
        const char *rest =
            cgroup_path_below(names_text(names, cgroup->path), names_text(names, mount->top));
        if (!rest || !is_of_hierarchy(mount, names, cgroup->controllers))
            continue;
        if (!widest || strlen(rest) > strlen(longest_rest)) {
            widest = mount;
            longest_rest = rest;
        }
    }
    if (!widest)
        return false;
    struct buffer folder = {0};
    buffer_printf(&folder, "%s%s", names_text(names, widest->folder), longest_rest);
    cgroup->folder = names_intern(names, folder.items);
    cgroup->top = widest->top;
    VEC_FREE(&folder);
    return cgroup->folder != 0;
}

void cgroup_mounts_free(struct cgroup_mounts *mounts)
{
    VEC_FREE(&mounts->all);
}
