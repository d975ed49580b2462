#include "record/selection/published_ports.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "record/proc/proc.h"

/* The word after the option, or "". */
static const char *value_of(const struct proc_text *words, const char *option)
{
    const char *end = words->text + words->length;
    for (const char *word = words->text; word < end; word += strlen(word) + 1) {
        const char *next = word + strlen(word) + 1;
        if (strcmp(word, option) == 0 && next < end)
            return next;
    }
    return "";
}

bool published_port_of(int32_t pid, struct published_port *target)
{
    struct proc_text text;
    if (!proc_read(&text, "/proc/%d/comm", pid) || strcmp(text.text, "docker-proxy\n") != 0)
        return false;
    proc_read(&text, "/proc/%d/cmdline", pid);
    snprintf(target->host, sizeof target->host, "%s", value_of(&text, "-container-ip"));
    target->port = (uint32_t)strtoul(value_of(&text, "-container-port"), NULL, 10);
    return *target->host && target->port;
}

/* Whether a line that has `wanted` is followed by one that has `then`, unless that is NULL. */
static bool has_lines(const char *path, const char *wanted, const char *then)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_found = false;
    bool was_wanted = false;
    for (char line[256]; !is_found && fgets(line, sizeof line, file);) {
        is_found = then ? was_wanted && strstr(line, then) : strstr(line, wanted) != NULL;
        was_wanted = strstr(line, wanted);
    }
    fclose(file);
    return is_found;
}

bool published_port_is_at(const struct published_port *target, int32_t pid)
{
    struct in6_addr address;
    if (inet_pton(AF_INET6, target->host, &address) != 1)
        return has_lines(label("/proc/%d/net/fib_trie", pid).text,
                         label("-- %s\n", target->host).text, "/32 host LOCAL");
    struct label digits = {0};
    for (size_t i = 0; i < sizeof address.s6_addr; i++)
        digits = label("%s%02x", digits.text, address.s6_addr[i]);
    return has_lines(label("/proc/%d/net/if_inet6", pid).text, digits.text, NULL);
}
