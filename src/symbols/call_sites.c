#include "symbols/call_sites.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#define X86_CALL_RELATIVE 0xe8
/* An indirect call is this byte, and then one whose middle three bits are 2. */
#define X86_CALL_INDIRECT 0xff
#define X86_CALL_BYTES_MAX 7
#define X86_JUMP_RELATIVE 0xe9
#define X86_JUMP_SHORT 0xeb
#define X86_CALL_THROUGH_SLOT "\xff\x15"
#define X86_JUMP_THROUGH_SLOT "\xff\x25"
#define X86_THROUGH_SLOT_BYTES 6
/* A stub's jump may come after an endbr64 and a prefix. */
#define X86_STUB_BYTES 11
#define X86_PAUSE "\xf3\x90"
/* Only this much of a function is searched for an instruction. */
#define FUNCTION_BYTES_MAX 8192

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

bool call_sites_follows_call(const struct module *module, uint64_t address)
{
    static const size_t INDIRECT_LENGTHS[] = {2, 3, 4, 6, 7};
    uint8_t code[X86_CALL_BYTES_MAX];
    const uint8_t *end = code + sizeof code;
    if (read_code(module, address - sizeof code, code, sizeof code) != sizeof code)
        return false;
    for (size_t i = 0; i < COUNT_OF(INDIRECT_LENGTHS); i++) {
        const uint8_t *call = end - INDIRECT_LENGTHS[i];
        if (call[0] == X86_CALL_INDIRECT && (call[1] >> 3 & 7) == 2)
            return true;
    }
    return *(end - 1 - sizeof(int32_t)) == X86_CALL_RELATIVE;
}

/* The address that is given, from the end of the instruction, right after its first two bytes. */
static uint64_t slot_of(const uint8_t *instruction, uint64_t address)
{
    int32_t distance = 0;
    memcpy(&distance, instruction + 2, sizeof distance);
    return address + X86_THROUGH_SLOT_BYTES + (uint64_t)(int64_t)distance;
}

uint64_t call_sites_slot(const struct module *module, uint64_t return_address)
{
    uint8_t code[X86_STUB_BYTES];
    const uint64_t stub = call_sites_target(module, return_address);
    const uint64_t start = stub ? stub : return_address - X86_THROUGH_SLOT_BYTES;
    if (read_code(module, start, code, sizeof code) != sizeof code)
        return 0;
    if (!stub)
        return memcmp(code, X86_CALL_THROUGH_SLOT, 2) == 0 ? slot_of(code, start) : 0;
    const uint8_t *jump = memmem(code, sizeof code - sizeof(int32_t), X86_JUMP_THROUGH_SLOT, 2);
    return jump ? slot_of(jump, start + (uint64_t)(jump - code)) : 0;
}

struct addresses call_sites_of_function(const struct module *module, uint64_t function)
{
    uint8_t code[FUNCTION_BYTES_MAX];
    const size_t size = function ? read_code(module, function, code, sizeof code) : 0;
    struct addresses returns = {0};
    for (size_t at = 0; at + X86_THROUGH_SLOT_BYTES <= size; at++) {
        const bool is_through_slot = memcmp(code + at, X86_CALL_THROUGH_SLOT, 2) == 0;
        if (code[at] != X86_CALL_RELATIVE && !is_through_slot)
            continue;
        if (call_sites_function_start(module, function + at) != function)
            break;
        VEC_PUSH(&returns, function + at + 1 + is_through_slot + sizeof(int32_t));
    }
    return returns;
}

bool call_sites_jumps_to(const struct module *module, uint64_t function, uint64_t target)
{
    uint8_t code[FUNCTION_BYTES_MAX];
    const size_t size = read_code(module, function, code, sizeof code);
    for (size_t at = 0; at + 1 + sizeof(int32_t) <= size; at++) {
        int32_t distance = 0;
        memcpy(&distance, &code[at + 1], sizeof distance);
        const int64_t wanted = (int64_t)(target - (function + at + 1));
        if ((code[at] == X86_JUMP_RELATIVE && wanted == distance + (int64_t)sizeof distance) ||
            (code[at] == X86_JUMP_SHORT && wanted == (int8_t)code[at + 1] + 1))
            return call_sites_function_start(module, function + at) ==
                   call_sites_function_start(module, function);
    }
    return false;
}

bool call_sites_function_spins(const struct module *module, uint64_t address)
{
    uint8_t code[FUNCTION_BYTES_MAX];
    const uint64_t start = call_sites_function_start(module, address);
    const size_t size = start ? read_code(module, start, code, sizeof code) : 0;
    const uint8_t *pause = size ? memmem(code, size, X86_PAUSE, strlen(X86_PAUSE)) : NULL;
    return pause && call_sites_function_start(module, start + (uint64_t)(pause - code)) == start;
}

bool call_sites_follows_pause(const struct module *module, uint64_t address)
{
    uint8_t code[sizeof X86_PAUSE - 1];
    return read_code(module, address - sizeof code, code, sizeof code) == sizeof code &&
           memcmp(code, X86_PAUSE, sizeof code) == 0;
}
