#include "importers/text/chain.h"

#include "importers/scan.h"
#include "symbols/module.h"

static name_id function_name(struct names *names, const char *start, const char *end)
{
    const char *offset = find_last(start, end, "+0x");
    const char *version = memchr(start, '@', (size_t)(end - start));
    if (offset)
        end = offset;
    if (version && version < end)
        end = version;
    if (starts_with(start, "[unknown]") || starts_with(start, "??") || *start == '<')
        return 0;
    if (starts_with(start, "_Z")) /* perf was built without a demangler */
        return names_intern(names,
                            module_demangle(label("%.*s", (int)(end - start), start).text).text);
    return names_add(names, start, (size_t)(end - start));
}

static bool parse_perf_frame(struct names *names, const char *at, const char *end,
                             struct frame *frame)
{
    uint64_t address = 0;
    if (!scan_hex(&at, &address) || (*at != ' ' && *at != '\0'))
        return false;
    const char *module = end[-1] == ')' ? find_last(at, end, " (") : NULL;
    if (module && starts_with(module, " (deleted)"))
        module = find_last(at, module, " (");
    if (module)
        frame->module = names_add(names, module + 2, (size_t)(end - module) - 3);
    at = skip_blanks(at);
    if (at < (module ? module : end))
        frame->function = function_name(names, at, module ? module : end);
    const char *path = names_text(names, frame->module);
    frame->in_kernel = (address >> 56 == 0xff && frame->function) || strstr(path, "[kernel.") ||
                       strstr(path, "vmlinux") || strstr(path, "/lib/modules/");
    return true;
}

/* "futex_wait", "ext4_sync_file+0x1/0x2 [ext4]", "/usr/bin/app[+0x2cda]" or "<00007f...>". */
static void parse_tracefs_frame(struct names *names, const char *at, const char *end,
                                struct frame *frame)
{
    if (*at == '/') {
        frame->module = names_add(names, at, strcspn(at, "["));
        return;
    }
    const char *space = strchr(at, ' ');
    frame->function = function_name(names, at, space ? space : end);
    frame->in_kernel = frame->function != 0;
}

bool chain_add_line(struct chain *chain, struct names *names, const char *line, const char *end)
{
    struct frame frame = {0};
    const char *at = skip_blanks(line);
    if (scan_word(&at, "=> "))
        parse_tracefs_frame(names, skip_blanks(at), end, &frame);
    else if (at == line || !parse_perf_frame(names, at, end, &frame))
        return false;
    if (chain->frames.count < STACK_MAX_DEPTH)
        VEC_PUSH(&chain->frames, frame);
    return true;
}

stack_id chain_finish(struct chain *chain, struct stacks *stacks, stack_id inner)
{
    stack_id outer = 0;
    while (chain->frames.count) {
        struct frame frame = chain->frames.items[--chain->frames.count];
        frame.caller = outer;
        outer = stacks_add(stacks, &frame);
    }
    return stacks_graft(stacks, outer, inner);
}
