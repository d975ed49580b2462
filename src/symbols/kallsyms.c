#include "symbols/kallsyms.h"

#include <stdio.h>
#include <string.h>

/* Anything further from a symbol is in code that has none, such as a BPF program. */
#define FUNCTION_MAX_BYTES 65536

struct kernel_symbol {
    uint64_t address;
    size_t name;
};

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct kernel_symbol *)left)->address,
                   ((const struct kernel_symbol *)right)->address);
}

static void load(struct kallsyms *kallsyms)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];
    kallsyms->loaded = true;
    while (file && fgets(line, sizeof line, file)) {
        char *rest = NULL;
        const uint64_t address = strtoull(line, &rest, 16);
        if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        VEC_PUSH(&kallsyms->symbols, (struct kernel_symbol){address, kallsyms->names.count});
        buffer_add(&kallsyms->names, rest + 3, strcspn(rest + 3, ".\t\n"));
        buffer_add(&kallsyms->names, "", 1);
    }
    if (file)
        fclose(file);
    VEC_SORT(&kallsyms->symbols, by_address);
}

const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address)
{
    if (!kallsyms->loaded)
        load(kallsyms);
    const struct kernel_symbol *symbols = kallsyms->symbols.items;
    const size_t low = VEC_COUNT_UP_TO(&kallsyms->symbols, address, address);
    return low && address - symbols[low - 1].address < FUNCTION_MAX_BYTES
               ? kallsyms->names.items + symbols[low - 1].name
               : "";
}

bool kallsyms_fit(struct kallsyms *kallsyms, const uint8_t *build_id, size_t length,
                  uint64_t address)
{
    char notes[4096];
    FILE *file = fopen("/sys/kernel/notes", "re");
    const size_t size = file ? fread(notes, 1, sizeof notes, file) : 0;
    if (file)
        fclose(file);
    /* Each boot puts the same kernel at another address. */
    return memmem(notes, size, build_id, length) && *kallsyms_name(kallsyms, address) &&
           kallsyms->symbols.items[VEC_COUNT_UP_TO(&kallsyms->symbols, address, address) - 1]
                   .address == address;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    VEC_FREE(&kallsyms->symbols);
    VEC_FREE(&kallsyms->names);
}
