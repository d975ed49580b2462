#include "record/python/python_layout.h"

#include <string.h>
#include <unistd.h>

#include "model/runtimes/python.h"

#define FIRST_MINOR_VERSION 11
/* From this version on, the state begins with a description of itself, for debuggers. */
#define DESCRIBED_MINOR_VERSION 13
/* Structures may still change between the releases that come before a final one. */
#define RELEASE_FINAL 0xf

// clang-format off
const struct python_offsets PYTHON_VERSIONS[] = {
    {.main_interpreter = 48, .first_thread = 16, .thread_tid = 160, .thread_frame = 56,
     .has_c_frame = true, .c_frame_frame = 8, .frame_code = 32, .frame_caller = 48, .frame_owner = 69,
     .code_first_line = 72, .code_instructions = 184, .ascii_data = 48, .text_data = 72},
    {.main_interpreter = 48, .first_thread = 72, .thread_tid = 144, .thread_frame = 56,
     .has_c_frame = true, .c_frame_frame = 0, .frame_code = 0, .frame_caller = 8, .frame_owner = 70,
     .code_first_line = 68, .code_instructions = 192, .ascii_data = 40, .text_data = 56},
    {.thread_tid = 160, .thread_frame = 72, .frame_code = 0, .frame_caller = 8, .frame_owner = 70,
     .code_first_line = 68, .code_instructions = 200, .ascii_data = 40, .text_data = 56},
};
// clang-format on

/* The start of 3.13's _Py_DebugOffsets. */
struct description {
    char cookie[8];
    uint64_t version, free_threaded;
    uint64_t state_size, finalizing, first_interpreter;
    uint64_t interpreter_size, interpreter_id, next_interpreter, first_thread;
};

/* 0 if the module does not define it. */
static uint64_t exported(const struct module *module, const char *wanted)
{
    GElf_Shdr head;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &head) && head.sh_type == SHT_DYNSYM
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(module->elf, head.sh_link, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && name && strcmp(name, wanted) == 0)
                return symbol.st_value;
        }
    }
    return 0;
}

static bool read_constant(const struct module *module, uint64_t address, void *bytes, size_t size)
{
    VEC_EACH (segment, &module->segments)
        if (address && address - segment->p_vaddr < segment->p_filesz)
            return pread(module->fd, bytes, size,
                         (off_t)(address - segment->p_vaddr + segment->p_offset)) == (ssize_t)size;
    return false;
}

static bool read_description(const struct module *module, struct python_layout *layout)
{
    struct description found;
    if (!read_constant(module, layout->state, &found, sizeof found) ||
        memcmp(found.cookie, "xdebugpy", sizeof found.cookie) != 0 || found.free_threaded)
        return false;
    layout->offsets.main_interpreter = (uint16_t)(found.first_interpreter + sizeof(uint64_t));
    layout->offsets.first_thread = (uint16_t)found.first_thread;
    return true;
}

enum python_support python_layout_find(struct module *module, struct python_layout *layout)
{
    if (!module->elf || !(layout->code_type = exported(module, "PyCode_Type")))
        return PYTHON_ABSENT;
    layout->state = exported(module, PYTHON_STATE_SYMBOL);
    layout->text_type = exported(module, "PyUnicode_Type");
    layout->bytes_type = exported(module, "PyBytes_Type");
    uint64_t version = 0; /* as 0x030b02f0 for 3.11.2 */
    read_constant(module, exported(module, "Py_Version"), &version, sizeof version);
    const uint64_t minor = version >> 16 & UINT8_MAX;
    const bool is_final_release = (version >> 4 & RELEASE_FINAL) == RELEASE_FINAL;
    const bool is_known_version = version >> 24 == 3 && is_final_release &&
                                  minor - FIRST_MINOR_VERSION < PYTHON_VERSION_COUNT;
    if (gelf_getclass(module->elf) != ELFCLASS64 || !layout->state || !is_known_version)
        return PYTHON_UNKNOWN;
    layout->offsets = PYTHON_VERSIONS[minor - FIRST_MINOR_VERSION];
    return minor < DESCRIBED_MINOR_VERSION || read_description(module, layout) ? PYTHON_KNOWN
                                                                               : PYTHON_UNKNOWN;
}

struct python_layout python_layout_at(struct python_layout layout, uint64_t bias)
{
    layout.state += bias;
    layout.code_type += bias;
    layout.text_type += bias;
    layout.bytes_type += bias;
    return layout;
}
