#include "symbols/imports.h"

#include <string.h>

#include "symbols/call_sites.h"

/* The next section of that type after `section`, which may be NULL; or NULL. */
static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type == type)
            break;
    return section;
}

/* Fills in the dynamic symbol of that number, and returns its name; or NULL past the last. */
static const char *read_symbol(Elf *elf, Elf_Scn *table, size_t number, GElf_Sym *symbol)
{
    GElf_Shdr header;
    return gelf_getshdr(table, &header) &&
                   gelf_getsym(elf_getdata(table, NULL), (int)number, symbol)
               ? elf_strptr(elf, header.sh_link, symbol->st_name)
               : NULL;
}

/* The symbol whose address the dynamic linker writes to `slot`; or NULL. */
static const char *name_of_slot(Elf *elf, uint64_t slot)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_RELA, &header));)
        for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
            if (relocation.r_offset == slot)
                return read_symbol(elf, elf_getscn(elf, header.sh_link),
                                   GELF_R_SYM(relocation.r_info), &symbol);
    return NULL;
}

uint64_t imports_slot(const struct module *module, const char *name)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    Elf *elf = module->elf;
    for (Elf_Scn *section = NULL; (section = next_section(elf, section, SHT_RELA, &header));) {
        for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
            const size_t number = GELF_R_SYM(relocation.r_info);
            const char *own =
                number ? read_symbol(elf, elf_getscn(elf, header.sh_link), number, &symbol) : NULL;
            if (own && strcmp(own, name) == 0)
                return relocation.r_offset;
        }
    }
    return 0;
}

struct exported imports_exported(const struct module *library, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *table = next_section(library->elf, NULL, SHT_DYNSYM, &header);
    const char *own = NULL;
    for (size_t i = 1; table && (own = read_symbol(library->elf, table, i, &symbol)); i++)
        if (symbol.st_shndx != SHN_UNDEF && strcmp(own, name) == 0)
            return (struct exported){symbol.st_value, symbol.st_size};
    return (struct exported){0};
}

struct exported imports_find(const struct module *caller, uint64_t return_address,
                             const struct module *library)
{
    const uint64_t slot = call_sites_slot(caller, return_address);
    const char *wanted = slot ? name_of_slot(caller->elf, slot) : NULL;
    return wanted ? imports_exported(library, wanted) : (struct exported){0};
}
