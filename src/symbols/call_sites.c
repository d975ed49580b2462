#include "symbols/call_sites.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#define X86_CALL_RELATIVE 0xe8
#define X86_PAUSE "\xf3\x90"
/* No function that spins is longer than this. */
#define SPINNER_BYTES_MAX 8192

/* The .eh_frame_hdr section as linkers write it. Entries follow, in order of address. */
struct index_header {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t tables;
    uint32_t count;
};

struct index_entry {
    int32_t function, table; /* from the header's address */
};

static bool read_at(const struct module *module, uint64_t offset, void *bytes, size_t size)
{
    return pread(module->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool find_index(const struct module *module, GElf_Phdr *segment, struct index_header *header)
{
    for (int i = 0; module->elf && gelf_getphdr(module->elf, i, segment); i++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            return read_at(module, segment->p_offset, header, sizeof *header) &&
                   header->pointer_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
                   header->count_encoding == DW_EH_PE_udata4 &&
                   header->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    return false;
}

uint64_t call_sites_function_start(const struct module *module, uint64_t address)
{
    GElf_Phdr segment;
    struct index_header header;
    if (!find_index(module, &segment, &header))
        return 0;
    uint64_t start = 0;
    for (uint64_t low = 0, high = header.count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        struct index_entry entry;
        if (!read_at(module, segment.p_offset + sizeof header + middle * sizeof entry, &entry,
                     sizeof entry))
            return 0;
        const uint64_t function = segment.p_vaddr + (uint64_t)(int64_t)entry.function;
        if (function <= address) {
            start = function;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start;
}

/* Returns how many bytes it read, which is 0 for any code but that of x86-64. */
static size_t read_code(const struct module *module, uint64_t address, void *bytes, size_t size)
{
    GElf_Ehdr file;
    if (!module->elf || !gelf_getehdr(module->elf, &file) || file.e_machine != EM_X86_64)
        return 0;
    VEC_EACH (segment, &module->segments) {
        const uint64_t offset = address - segment->p_vaddr;
        if (offset < segment->p_filesz) {
            size = MIN(size, segment->p_filesz - offset);
            return read_at(module, segment->p_offset + offset, bytes, size) ? size : 0;
        }
    }
    return 0;
}

uint64_t call_sites_target(const struct module *module, uint64_t return_address)
{
    int32_t distance = 0;
    uint8_t call[1 + sizeof distance];
    if (read_code(module, return_address - sizeof call, call, sizeof call) != sizeof call ||
        call[0] != X86_CALL_RELATIVE)
        return 0;
    memcpy(&distance, call + 1, sizeof distance);
    return return_address + (uint64_t)(int64_t)distance;
}

bool call_sites_function_spins(const struct module *module, uint64_t address)
{
    uint8_t code[SPINNER_BYTES_MAX];
    const uint64_t start = call_sites_function_start(module, address);
    const size_t size = start ? read_code(module, start, code, sizeof code) : 0;
    const uint8_t *pause = size ? memmem(code, size, X86_PAUSE, strlen(X86_PAUSE)) : NULL;
    return pause && call_sites_function_start(module, start + (uint64_t)(pause - code)) == start;
}
