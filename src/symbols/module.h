/* One ELF file that some process has mapped. Addresses here are the file's own, as linked. */
#ifndef WW_SYMBOLS_MODULE_H
#define WW_SYMBOLS_MODULE_H

#include <elfutils/libdwfl.h>

#include "symbols/go_table.h"

#define BUILD_ID_BYTES 20
/* In seconds, for each file. The library would wait 90 for a server that does not answer. */
#define DEBUGINFOD_PATIENCE "10"

/* What a trace knows of a file. A file that does not match it is not used. */
struct module_origin {
    const char *path;
    int32_t pid;         /* a process that may still have it open, perhaps in a container; or 0 */
    uint64_t start, end; /* where that process has it */
    uint64_t inode, generation;
    time_t traced_at; /* for a file trace with no build id: the inode must be older than this */
    uint8_t build_id[BUILD_ID_BYTES]; /* zeroed if unknown */
};

struct module {
    struct module_origin origin;
    bool tried, tried_symbols, indexed, tried_lock_takers;
    bool is_musl;
    int fd, debug_fd;
    Elf *elf;
    Dwarf_CFI *frames;
    struct go_table *go; /* or NULL */
    VEC(GElf_Phdr) segments;
    Dwfl *session;
    Dwfl_Module *symbols;
    VEC(struct symbol) by_address; /* libdw searches its own table from end to end */
    VEC(Dwarf_Die) variables;
    struct map variable_by_address;
    VEC(uint64_t) lock_takers; /* see ruby_lock.h */
};

struct variable {
    struct label name; /* "shards[3].lock" */
    enum object_kind kind;
    bool by_offset;  /* its type is unknown, so the name is like "table+0x40" */
    bool of_runtime; /* all of it is one lock of a runtime, and the name is what users call that */
};

struct module *module_new(const struct module_origin *origin);
/* Opens the file on first use. False if it is not at hand. */
bool module_open(struct module *module);
/* -1 unless it is a regular file. */
int module_open_regular(const char *path);
/* The module that was mapped from `path`, read from a copy of that file or from its debug file. It
 * takes `fd`, and is NULL if that is no ELF file. */
struct module *module_from_file(const char *path, int fd);
/* More for a module that can name more; 0 if it can name nothing. */
size_t module_richness(struct module *module);
void module_free(struct module *module);
/* An origin by which another process can later find the same file, and no other. */
struct module_origin module_lasting_origin(const struct module *module);
/* In hexadecimal; "" if it has none, or none is known. */
struct label module_build_id(const struct module *module);
/* What to subtract from a process's addresses, given one of its executable mappings. */
uint64_t module_bias(struct module *module, uint64_t start, uint64_t offset);
bool module_is_data(const struct module *module, uint64_t address);
/* The symbol that covers `address`, demangled, and how far into it that is. "" for none. */
struct label module_symbol(struct module *module, uint64_t address, uint64_t *offset,
                           uint64_t *size);
/* Loads its symbols and debug information now, if they are on this machine and its files have at
 * most that many bytes. Returns their bytes, or 0 if it did nothing. */
size_t module_load_if_small(struct module *module, size_t bytes_max);
struct label module_demangle(const char *name);

/* In lines.c: the function at `address` and those inlined there, as a stack with no caller. A
 * return address with no name is shown by its offset, so that call sites can be told apart. */
stack_id module_frames(struct module *module, uint64_t address, bool returning,
                       struct trace *trace);
/* In variables.c. False if `address` is in no named variable. */
bool module_variable(struct module *module, uint64_t address, struct variable *variable);

#endif
