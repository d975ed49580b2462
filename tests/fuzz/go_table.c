/* The reader of Go's .gopclntab. The sample has one function, into which another is inlined. */
#include <elf.h>
#include <stddef.h>

#include "patch.h"
#include "symbols/go_table.h"

#define TEXT 0x10000
#define TEXT_BYTES 32
#define SECTION_NAMES "\0.noptrdata"

struct table {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text, part_offsets[5];
    char names[24];
    uint32_t units[2];
    char files[8];
    uint8_t values[24];
    uint32_t index[3], record[18];
    uint32_t inline_tree[4];
};

/* Its addresses are its offsets. The table comes last, so a read past it is caught. */
static const struct sample {
    Elf64_Ehdr head;
    Elf64_Shdr sections[4];
    char section_names[16];
    uint64_t module_data[44];
    struct table table;
} SAMPLE = {
#define AT(member) offsetof(struct sample, member)
#define IN_TABLE(member) offsetof(struct table, member)
#define SECTION(type, member)                                                                      \
    .sh_type = (type), .sh_flags = SHF_ALLOC, .sh_addr = AT(member), .sh_offset = AT(member),      \
    .sh_size = sizeof SAMPLE.member
    .head = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
             .e_shoff = AT(sections),
             .e_shentsize = sizeof(Elf64_Shdr),
             .e_shnum = 4,
             .e_shstrndx = 1},
    .sections = {{0},
                 {SECTION(SHT_STRTAB, section_names)},
                 {.sh_name = 1, SECTION(SHT_PROGBITS, module_data)},
                 {SECTION(SHT_PROGBITS, table)}},
    .section_names = SECTION_NAMES,
    .module_data =
        {AT(table),
         AT(table.names), [22] = TEXT, [38] = AT(table.inline_tree), [40] = AT(table.inline_tree)},
    .table = {
        0xfffffff1,
        .instruction_size = 1,
        .pointer_size = 8,
        .function_count = 1,
        .part_offsets = {IN_TABLE(names), IN_TABLE(units), IN_TABLE(files), IN_TABLE(values),
                         IN_TABLE(index)},
        .names = "main.main\0main.lock",
        .files = "main.go",
        /* From 1: the frame's size; 4: the file; 7: the line; 12: which inlined call it is in. */
        .values = {0, 18, 32, 0, 2, 32, 0, 16, 16, 10, 16, 0, 0, 16, 2, 16, 0},
        .index = {0, sizeof SAMPLE.table.index, TEXT_BYTES},
        /* The head, the first line, the count of data, three tables and four data. */
        .record = {0, 0, 0, 0, 1, 4, 7, 3, 0, 5, 4U << 24, 0, 0, 12, 0, 0, 0, 0},
        .inline_tree = {0, sizeof "main.main", 4},
    }};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct sample *file = memcpy(mem_alloc(1, sizeof SAMPLE), &SAMPLE, sizeof SAMPLE);
    patch_sample(file, sizeof *file, bytes, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)file, sizeof *file);
    struct go_table *table = elf ? go_table_open(elf) : NULL;
    struct trace trace = {0};
    trace_init(&trace);
    stack_id last = 0;
    for (uint64_t address = TEXT; table && address < TEXT + TEXT_BYTES; address += 4) {
        go_table_frame_size(table, address, &(int32_t){0});
        last = go_table_frames(table, address, 0, &trace);
    }
    patch_check_sample(size, &trace, last, "main.lock main.go:12");
    trace_free(&trace);
    free(table);
    elf_end(elf);
    free(file);
    return 0;
}
