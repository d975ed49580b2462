#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "model/runtimes/ruby.h"
#include "model/runtimes/running.h"
#include "symbols/call_sites.h"
#include "symbols/ruby_lock.h"

#define INLINE_DEPTH_MAX 64

static name_id file_name(struct trace *trace, Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!path)
        return 0;
    /* DWARF 5 has already put a relative folder in front. */
    const bool whole = *path == '/' || !folder || strncmp(path, folder, strlen(folder)) == 0;
    struct buffer name = {0};
    buffer_printf(&name, "%s%s%s", whole ? "" : folder, whole ? "" : "/", path);
    const name_id id = names_intern(&trace->names, name.items);
    VEC_FREE(&name);
    return id;
}

static name_id function_name(struct trace *trace, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    const char *name =
        linked && linked[0] == '_' && linked[1] != '_' ? linked : dwarf_diename(function);
    return name ? names_intern(&trace->names, module_demangle(name).text) : 0;
}

static void place_at_call(struct trace *trace, Dwarf_Die *unit, Dwarf_Die *inlined,
                          struct frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame->file = file_name(trace, unit, dwarf_filesrc(files, file, NULL, NULL));
    frame->line = (uint32_t)line;
}

/* A lambda's code may lie in its class, in a block of a function that was inlined everywhere. */
static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

/* The functions around `address`, outermost first. dwarf_getscopes would follow an inlined one to
 * where it was written, and not to where it was called. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static size_t find_functions(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *found, size_t depth)
{
    Dwarf_Die die;
    for (int end = depth ? dwarf_child(parent, &die) : 1; !end; end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        const bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((function || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) == 1) {
            *found = die;
            return function + find_functions(&die, address, found + function, depth - 1);
        }
        const size_t count =
            is_container(tag) ? find_functions(&die, address, found, depth - 1) : 0;
        if (count)
            return count;
    }
    return 0;
}

/* libdw's own lookup needs .debug_aranges, which clang does not write. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) == 1)
        return true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
        if (dwarf_haspc(unit, address) == 1)
            return true;
    return false;
}

/* With -gsplit-dwarf a unit keeps only its lines, and its functions are in a .dwo file. */
static Dwarf_Die whole_unit(Dwarf_Die *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return type == DW_UT_skeleton && split.cu ? split : *unit;
}

static struct label name_without_symbol(struct module *module, uint64_t address, bool returning)
{
    const struct runtime *runtime = runtime_of_module(module->origin.path);
    if (runtime && runtime->spins_unnamed && !returning &&
        call_sites_function_spins(module, address))
        return label(SPIN_LOOP_NAME);
    if (ruby_is_interpreter(module->origin.path) && ruby_lock_is_taken_at(module, address))
        return label(RUBY_LOCK_TAKER_NAME);
    return returning && *module->origin.path == '/'
               ? label("%s+0x%" PRIx64, basename(module->origin.path), address + 1)
               : (struct label){0};
}

stack_id module_frames(struct module *module, uint64_t address, bool returning, struct trace *trace)
{
    const name_id path = names_intern(&trace->names, module->origin.path);
    const stack_id go = module->go ? go_table_frames(module->go, address, path, trace) : 0;
    if (go)
        return go;
    uint64_t unused = 0;
    struct frame frame = {
        .module = path,
        .function =
            names_intern(&trace->names, module_symbol(module, address, &unused, &unused).text)};
    frame.build_id = names_intern(&trace->names, module_build_id(module).text);
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = module->symbols ? dwfl_module_getdwarf(module->symbols, &bias) : NULL;
    Dwarf_Die unit;
    if (dwarf && find_unit(dwarf, address - bias, &unit)) {
        Dwarf_Die functions[INLINE_DEPTH_MAX];
        Dwarf_Die whole = whole_unit(&unit);
        const size_t count = find_functions(&whole, address - bias, functions, INLINE_DEPTH_MAX);
        /* A C++ symbol says more than the bare name; a C symbol may be any alias. */
        if (count && !strstr(names_text(&trace->names, frame.function), "::"))
            frame.function = function_name(trace, &functions[0]);
        for (size_t i = 1; i < count; i++) {
            place_at_call(trace, &unit, &functions[i], &frame);
            frame = (struct frame){.caller = stacks_add(&trace->stacks, &frame),
                                   .module = frame.module,
                                   .build_id = frame.build_id,
                                   .function = function_name(trace, &functions[i])};
        }
        Dwarf_Line *line = dwarf_getsrc_die(&unit, address - bias);
        int number = 0;
        if (line && dwarf_lineno(line, &number) == 0 && number > 0)
            frame.file = file_name(trace, &unit, dwarf_linesrc(line, NULL, NULL));
        frame.line = (uint32_t)number;
    }
    /* Of an import whose file is not at hand, only offsets in the file are known. */
    const bool is_as_linked = module->elf || module->origin.pid;
    if (!frame.function && frame.build_id && is_as_linked)
        frame.address = address;
    if (!frame.function)
        frame.function =
            names_intern(&trace->names, name_without_symbol(module, address, returning).text);
    const stack_id named = stacks_add(&trace->stacks, &frame);
    if (returning || !call_sites_follows_pause(module, address))
        return named;
    return stacks_add(&trace->stacks,
                      &(struct frame){.caller = named,
                                      .module = path,
                                      .function = names_intern(&trace->names, PAUSE_NAME)});
}
