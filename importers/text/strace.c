#include "importers/text/strace.h"

#include <regex.h>
#include <string.h>

/* Saved from a terminal, its lines lie among whatever the program itself printed. */
#define BYTES_EXAMINED 65536

/* Its options put any of these before a call: the tid, a time or two, a number, an address. */
#define TID "(\\[pid +[0-9]+(<.*>)?\\] |[0-9]+(<.*>)? )?"
#define TIMES " *([0-9][0-9:.]* +)?(\\(\\+ *[0-9.]+\\) )?"
#define NUMBERS "(\\[ *[0-9a-f?]+\\] )*"
#define CALL "[a-z_][a-z_0-9]*\\(.*(\\) += [-0-9?]|<unfinished \\.\\.\\.>|<detached \\.\\.\\.>)"
#define NOTICE "<\\.\\.\\. [a-z_0-9]+ resumed>|\\+\\+\\+ (exited with|killed by) |--- SIG[A-Z]+ "
#define ATTACHED "strace: Process [0-9]+ attached"
#define SUMMARY "% time +seconds +usecs/call +calls +errors +syscall"

bool strace_recognise(const struct buffer *head)
{
    regex_t line;
    char *start = mem_check(strndup(head->items, BYTES_EXAMINED));
    const bool compiled =
        regcomp(&line, "^(" TID TIMES NUMBERS "(" CALL "|" NOTICE ")|" ATTACHED "|" SUMMARY ")",
                REG_EXTENDED | REG_NEWLINE | REG_NOSUB) == 0;
    const bool found = compiled && regexec(&line, start, 0, NULL, 0) == 0;
    if (compiled)
        regfree(&line);
    free(start);
    return found;
}
