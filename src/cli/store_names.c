#include "cli/store_names.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "record/proc/proc.h"

char *store_names_stem(const struct options *options, int32_t pid)
{
    if (options->output) {
        const size_t length = strlen(options->output);
        const bool suffixed = length > 3 && strcmp(options->output + length - 3, ".ww") == 0;
        return mem_check(strndup(options->output, suffixed ? length - 3 : length));
    }
    struct proc_text name = {"machine", 0};
    if (pid && !proc_read(&name, "/proc/%d/comm", pid))
        return mem_strdup("process");
    char *stem = mem_strdup(options->operand_count ? basename(options->operands[0]) : name.text);
    stem[strcspn(stem, "\n")] = '\0';
    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == stem || !strchr("._+-", *at)))
            *at = '_';
    return stem;
}

void store_names_choose_owner(struct recording *recording)
{
    const char *uid = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    const char *gid = getenv("SUDO_GID");
    recording->owner = uid ? (uid_t)strtoul(uid, NULL, 10) : (uid_t)-1;
    recording->group = uid && gid ? (gid_t)strtoul(gid, NULL, 10) : (gid_t)-1;
}
