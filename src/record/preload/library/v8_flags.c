#include "record/preload/library/v8_flags.h"

#include <link.h>
#include <stdint.h>

#include "record/preload/library/real.h"

#define FLAG_TYPES 16

/* How each row begins, in the V8 of Node 12 to 26. */
struct flag {
    uint32_t type;
    const char *name;
    const char *value, *default_value;
    const char *comment;
};

struct search {
    const char *function;
    struct v8_flags *flags;
};

static int describe_file(struct dl_phdr_info *file, size_t size, void *argument)
{
    const struct search *search = argument;
    struct v8_flags found = {0};
    const char *protected_end = NULL;
    (void)size;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++) {
        const char *start = (const char *)(file->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_GNU_RELRO)
            protected_end = start + part->p_memsz;
        if (part->p_type != PT_LOAD)
            continue;
        found.file = found.file ? found.file : start;
        found.file_end = start + part->p_memsz;
        if (part->p_flags & PF_W && part->p_filesz) {
            found.data = start;
            found.data_end = start + part->p_filesz;
        }
    }
    found.data = protected_end > found.data ? protected_end : found.data;
    if (search->function < found.file || search->function >= found.file_end)
        return 0;
    *search->flags = found;
    return 1;
}

bool v8_flags_find(const void *function, struct v8_flags *flags)
{
    return LIBC(dl_iterate_phdr)(describe_file, &(struct search){function, flags}) == 1;
}

static bool is_constant(const struct v8_flags *flags, const char *address)
{
    return address >= flags->file && address < flags->data;
}

static bool is_variable(const struct v8_flags *flags, const char *address)
{
    return address >= flags->data && address < flags->file_end;
}

static bool has_shape(const struct v8_flags *flags, const struct flag *row)
{
    const bool has_values =
        is_variable(flags, row->value) &&
        (is_constant(flags, row->default_value) || is_variable(flags, row->default_value));
    return row->type < FLAG_TYPES && has_values && is_constant(flags, row->name) &&
           is_constant(flags, row->comment);
}

static bool is_named(const struct flag *row, const char *name)
{
    const char *own = row->name;
    for (; *own; own++, name++)
        if (*own != *name && !(*own == '_' && *name == '-'))
            return false;
    return !*name || *name == '=' || *name == ' ';
}

static struct flag *find_row(const struct v8_flags *flags, const char *name)
{
    const uintptr_t word = sizeof(void *);
    for (uintptr_t at = ((uintptr_t)flags->data + word - 1) / word * word;
         at + sizeof(struct flag) <= (uintptr_t)flags->data_end; at += word)
        if (has_shape(flags, (struct flag *)at) && is_named((struct flag *)at, name))
            return (struct flag *)at;
    return NULL;
}

bool v8_flags_has(const struct v8_flags *flags, const char *name)
{
    return find_row(flags, name);
}

bool v8_flags_hide(const struct v8_flags *flags, const char *name)
{
    struct flag *row = find_row(flags, name);
    /* No flag has been set yet, so this shows that the two are what they seem. */
    if (!row || *row->value != *row->default_value)
        return false;
    row->default_value = row->value;
    return true;
}
