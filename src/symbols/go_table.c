#include "symbols/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* Which of a function's tables and data describe its inlined calls. */
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3
/* A function's flags: it is the outermost of its stack, or it sets the stack pointer. */
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/* Words of the runtime's `moduledata`, the variable that points to the table. */
enum module_word {
    WORD_HEADER,
    WORD_NAMES,
    WORD_TEXT = 22,
    WORD_VARIABLES = 24,
    WORD_BSS = 28,
    WORD_BSS_END,
    WORD_TYPES_1_18 = 35,
    WORD_TYPES_1_20 = 37,
    WORD_COUNT = 44,
};

struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions; /* offsets from the header */
};

/* The start of each function's record. The rest depends on the version. */
struct function_head {
    uint32_t entry, name, argument_bytes, defer_return;
    uint32_t frame_sizes, files, lines; /* offsets of tables that give a value for each address */
    uint32_t table_count, unit;
};

struct bytes {
    const uint8_t *at;
    uint64_t size;
};

struct go_table {
    Elf *elf;
    struct header header;
    struct bytes all; /* from the header on */
    uint64_t text, function_data;
    struct go_regions regions;
};

struct function {
    struct function_head head;
    uint32_t end; /* from the start of all code, as its entry is */
    uint8_t flags, data_count;
    struct bytes tables; /* their offsets, and then those of the data */
};

static struct bytes after(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct bytes){bytes.at + offset, bytes.size - offset}
                               : (struct bytes){0};
}

static bool copy_from(struct bytes bytes, void *copy, size_t size)
{
    if (bytes.at && bytes.size >= size)
        memcpy(copy, bytes.at, size);
    return bytes.at && bytes.size >= size;
}

/* UINT32_MAX, which Go also uses for none, if it lies outside. */
static uint32_t number_at(struct bytes bytes, uint64_t index)
{
    uint32_t number = UINT32_MAX;
    copy_from(after(bytes, index * sizeof number), &number, sizeof number);
    return number;
}

static const char *text_at(struct bytes bytes)
{
    return bytes.at && memchr(bytes.at, '\0', bytes.size) ? (const char *)bytes.at : "";
}

static struct bytes part(const struct go_table *table, uint64_t start, uint64_t offset)
{
    return after(after(table->all, start), offset);
}

static struct bytes section_bytes(Elf_Scn *section)
{
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

static struct bytes bytes_at(Elf *elf, uint64_t address)
{
    GElf_Shdr head;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &head) && head.sh_flags & SHF_ALLOC &&
            head.sh_type == SHT_PROGBITS && address - head.sh_addr < head.sh_size)
            return after(section_bytes(section), address - head.sh_addr);
    return (struct bytes){0};
}

static bool try_module_data(struct go_table *table, const uint64_t *words)
{
    /* The names follow the header at once, which rules out nearly every word cheaply. */
    const uint64_t distance = words[WORD_NAMES] - words[WORD_HEADER];
    if (distance < sizeof table->header || distance > 2 * sizeof table->header)
        return false;
    struct header *header = &table->header;
    table->all = bytes_at(table->elf, words[WORD_HEADER]);
    if (!copy_from(table->all, header, sizeof *header) || header->names != distance ||
        (header->magic != MAGIC_1_18 && header->magic != MAGIC_1_20) ||
        header->pointer_size != sizeof(uint64_t) || header->function_count > table->all.size)
        return false;
    table->text = words[WORD_TEXT];
    const uint64_t *types =
        words + (header->magic == MAGIC_1_18 ? WORD_TYPES_1_18 : WORD_TYPES_1_20);
    /* From Go 1.27 on, three lengths stand among the addresses, the first before the types' end. */
    const bool has_lengths = types[1] < types[0];
    table->function_data = types[has_lengths ? 6 : 3];
    table->regions =
        (struct go_regions){types[0], types[has_lengths ? 2 : 1], words[WORD_VARIABLES],
                            words[WORD_BSS], words[WORD_BSS_END]};
    return true;
}

/* Some linkers leave the pointers of a position-independent file for the loader to fill in. They
 * are filled in here in libelf's own copy, as if the file were loaded at 0. */
static void relocate(Elf *elf, Elf_Scn *relocations)
{
    Elf_Data *data = elf_getdata(relocations, NULL);
    struct bytes section = {0}; /* the rest of the one that holds `start` */
    uint64_t start = 0;
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
        const uint64_t type = GELF_R_TYPE(entry.r_info);
        if (type != R_X86_64_RELATIVE && type != R_AARCH64_RELATIVE)
            continue;
        if (entry.r_offset - start >= section.size)
            section = bytes_at(elf, start = entry.r_offset);
        const struct bytes pointer = after(section, entry.r_offset - start);
        if (pointer.size >= sizeof entry.r_addend)
            memcpy((uint8_t *)pointer.at, &entry.r_addend, sizeof entry.r_addend);
    }
}

static void relocate_all(Elf *elf)
{
    GElf_Shdr head;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &head) && head.sh_type == SHT_RELA && head.sh_flags & SHF_ALLOC)
            relocate(elf, section);
}

/* The table's own section has several names, and none in some position-independent files. */
struct go_table *go_table_open(Elf *elf)
{
    struct go_table table = {.elf = elf};
    size_t names = 0;
    GElf_Shdr head;
    bool is_relocated = false;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &head) ? elf_strptr(elf, names, head.sh_name) : NULL;
        if (!name || (strcmp(name, ".noptrdata") != 0 && strcmp(name, ".go.module") != 0))
            continue;
        if (!is_relocated)
            relocate_all(elf);
        is_relocated = true;
        uint64_t words[WORD_COUNT];
        for (struct bytes rest = section_bytes(section); copy_from(rest, words, sizeof words);
             rest = after(rest, sizeof *words))
            if (try_module_data(&table, words))
                return memcpy(mem_alloc(1, sizeof table), &table, sizeof table);
    }
    return NULL;
}

/* The index has an entry and the offset of a record for each function, and then the end of code. */
static bool find_function(const struct go_table *table, uint64_t address, struct function *function)
{
    const struct bytes index = part(table, table->header.functions, 0);
    const uint64_t offset = address - table->text;
    uint64_t low = 0;
    uint64_t high = table->header.function_count;
    if (offset < number_at(index, 0) || offset >= number_at(index, 2 * high))
        return false;
    while (high - low > 1) {
        const uint64_t middle = (low + high) / 2;
        *(number_at(index, 2 * middle) <= offset ? &low : &high) = middle;
    }
    const struct bytes record = after(index, number_at(index, 2 * low + 1));
    const size_t first_line_bytes = table->header.magic == MAGIC_1_18 ? 0 : sizeof(uint32_t);
    const struct bytes rest = after(record, sizeof function->head + first_line_bytes);
    struct {
        uint8_t id, flags, padding, data_count;
    } tail;
    if (!copy_from(record, &function->head, sizeof function->head) ||
        !copy_from(rest, &tail, sizeof tail))
        return false;
    function->end = number_at(index, 2 * high);
    function->flags = tail.flags;
    function->data_count = tail.data_count;
    function->tables = after(rest, sizeof tail);
    return true;
}

static uint32_t take_varint(struct bytes *bytes)
{
    uint32_t number = 0;
    for (uint32_t shift = 0; bytes->size && shift < 32; shift += 7) {
        const uint8_t byte = *bytes->at;
        *bytes = after(*bytes, 1);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return number;
}

/* A table is a list of steps, each a change of the value and a length of code. -1 if it has none.
 */
static int32_t value_at(const struct go_table *table, uint32_t steps, uint64_t into_function)
{
    struct bytes bytes = steps ? part(table, table->header.values, steps) : (struct bytes){0};
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; bytes.size;) {
        const uint32_t change = take_varint(&bytes);
        if (!change && end)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)take_varint(&bytes) * table->header.instruction_size;
        if (into_function < end)
            return (int32_t)value;
    }
    return -1;
}

static struct go_place place_at(const struct go_table *table, const struct function *function,
                                uint64_t into_function)
{
    const int32_t file = value_at(table, function->head.files, into_function);
    const int32_t line = value_at(table, function->head.lines, into_function);
    if (file < 0 || line < 0)
        return (struct go_place){.file = ""};
    const uint32_t path = number_at(part(table, table->header.units, 0),
                                    (uint64_t)function->head.unit + (uint32_t)file);
    return (struct go_place){.file = text_at(part(table, table->header.files, path)),
                             .line = (uint32_t)line};
}

/* Names the inlined function and moves to the place of its call. False if its record is no good. */
static bool leave_inlined(const struct go_table *table, const struct function *function,
                          uint32_t number, uint64_t *into_function, uint32_t *name)
{
    const bool is_old = table->header.magic == MAGIC_1_18;
    const uint64_t name_word = is_old ? UINT64_C(5) * number + 3 : UINT64_C(4) * number + 1;
    const uint32_t offset =
        number_at(function->tables, (uint64_t)function->head.table_count + INLINE_TREE_DATA);
    if (function->data_count <= INLINE_TREE_DATA || offset == UINT32_MAX)
        return false;
    const struct bytes tree = bytes_at(table->elf, table->function_data + offset);
    *name = number_at(tree, name_word);
    *into_function = number_at(tree, name_word + 1);
    const struct bytes before_name = part(table, table->header.names, *name - UINT64_C(1));
    return *name < table->header.units - table->header.names &&
           (!*name || (before_name.size && !*before_name.at)) &&
           value_at(table, function->head.lines, *into_function) >= 0;
}

size_t go_table_places(const struct go_table *table, uint64_t address,
                       struct go_place places[static GO_INLINE_DEPTH_MAX])
{
    struct function function;
    if (!find_function(table, address, &function))
        return 0;
    const uint32_t inlined_index = function.head.table_count > INLINE_INDEX_TABLE
                                       ? number_at(function.tables, INLINE_INDEX_TABLE)
                                       : 0;
    uint64_t into_function = address - table->text - function.head.entry;
    size_t count = 0;
    for (bool is_inlined = true; is_inlined;) {
        struct go_place place = place_at(table, &function, into_function);
        uint32_t name = function.head.name;
        const int32_t number = value_at(table, inlined_index, into_function);
        is_inlined = number >= 0;
        place.inlined = is_inlined ? (uint32_t)number + 1 : 0;
        if (is_inlined &&
            (count == GO_INLINE_DEPTH_MAX - 1 ||
             !leave_inlined(table, &function, (uint32_t)number, &into_function, &name))) {
            /* The line is that of an unknown inlined function, so only the outer name is sure. */
            place = (struct go_place){.file = ""};
            name = function.head.name;
            count = 0;
            is_inlined = false;
        }
        place.function = text_at(part(table, table->header.names, name));
        places[count++] = place;
    }
    return count;
}

stack_id go_table_frames(const struct go_table *table, uint64_t address, name_id module,
                         struct trace *trace)
{
    struct go_place places[GO_INLINE_DEPTH_MAX];
    stack_id stack = 0;
    for (size_t count = go_table_places(table, address, places); count--;) {
        const struct frame frame = {stack, names_intern(&trace->names, places[count].function),
                                    module, names_intern(&trace->names, places[count].file),
                                    .line = places[count].line};
        stack = stacks_add(&trace->stacks, &frame);
    }
    return stack;
}

bool go_table_function(const struct go_table *table, uint64_t address, struct go_function *found)
{
    struct function function;
    if (!find_function(table, address, &function))
        return false;
    *found = (struct go_function){text_at(part(table, table->header.names, function.head.name)),
                                  table->text + function.head.entry, table->text + function.end};
    return true;
}

struct go_regions go_table_regions(const struct go_table *table)
{
    return table->regions;
}

bool go_table_has_link_register(const struct go_table *table)
{
    return table->header.instruction_size > 1;
}

const uint8_t *go_table_bytes(const struct go_table *table, uint64_t address, uint64_t *size)
{
    const struct bytes bytes = bytes_at(table->elf, address);
    *size = bytes.size;
    return bytes.at;
}

bool go_table_frame_size(const struct go_table *table, uint64_t address, int32_t *size)
{
    struct function function;
    if (!find_function(table, address, &function) ||
        function.flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP))
        return false;
    *size = value_at(table, function.head.frame_sizes, address - table->text - function.head.entry);
    return *size >= 0 && *size < INT32_MAX / 2;
}
