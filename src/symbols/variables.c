/* Names an address inside a global, down through members and indexes as far as the lock. */
#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "model/runtimes/runtimes.h"
#include "symbols/module.h"

#define NESTING_MAX 32
#define DIMENSIONS_MAX 8
/* With no types to go by, a symbol this small is taken to be the lock itself. */
#define LONE_LOCK_BYTES 64

/* Types whose insides are not the program's. A trailing '<' matches any template arguments. */
static const struct {
    const char *name;
    enum object_kind kind;
} LOCK_TYPES[] = {
    {"pthread_mutex_t", OBJECT_MUTEX},
    {"mtx_t", OBJECT_MUTEX},
    {"mutex", OBJECT_MUTEX},
    {"recursive_mutex", OBJECT_MUTEX},
    {"timed_mutex", OBJECT_MUTEX},
    {"Mutex<", OBJECT_MUTEX},
    {"pthread_rwlock_t", OBJECT_RWLOCK},
    {"shared_mutex", OBJECT_RWLOCK},
    {"shared_timed_mutex", OBJECT_RWLOCK},
    {"RwLock<", OBJECT_RWLOCK},
    {"pthread_cond_t", OBJECT_CONDITION},
    {"cnd_t", OBJECT_CONDITION},
    {"condition_variable", OBJECT_CONDITION},
    {"Condvar", OBJECT_CONDITION},
    {"pthread_barrier_t", OBJECT_BARRIER},
    {"sem_t", OBJECT_SEMAPHORE},
    {"atomic<", OBJECT_FUTEX},
};

// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void index_scope(struct module *module, Dwarf_Die *scope, Dwarf_Addr bias, int depth)
{
    Dwarf_Die die;
    for (int end = depth ? dwarf_child(scope, &die) : 1; !end; end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        Dwarf_Attribute where;
        Dwarf_Attribute indirect;
        Dwarf_Op *ops = NULL;
        size_t count = 0;
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            index_scope(module, &die, bias, depth - 1);
        if (tag != DW_TAG_variable || !dwarf_attr(&die, DW_AT_location, &where) ||
            dwarf_getlocation(&where, &ops, &count) != 0 || count != 1)
            continue;
        Dwarf_Addr address = ops->atom == DW_OP_addr ? ops->number : 0;
        if (ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&where, ops, &indirect) == 0)
            dwarf_formaddr(&indirect, &address);
        if (address) {
            VEC_PUSH(&module->variables, die);
            map_put(&module->variable_by_address, 0, address + bias,
                    (uint32_t)module->variables.count);
        }
    }
}

static Dwarf_Die *variable_at(struct module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = module->indexed ? NULL : dwfl_module_getdwarf(module->symbols, &bias);
    Dwarf_Die unit;
    Dwarf_Die split; /* its part in a .dwo file, if it has one */
    for (Dwarf_CU *at = NULL;
         dwarf && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, &split) == 0;)
        index_scope(module, split.cu ? &split : &unit, bias, NESTING_MAX);
    module->indexed = true;
    const uint32_t number = map_get(&module->variable_by_address, 0, address);
    return number ? &module->variables.items[number - 1] : NULL;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

/* These two move `type` and `offset` one level in, and extend the name. */
static bool enter_array(Dwarf_Die *type, uint64_t *offset, struct label *name)
{
    Dwarf_Word counts[DIMENSIONS_MAX];
    size_t dimensions = 0;
    Dwarf_Die range;
    for (int end = dwarf_child(type, &range); !end && dimensions < DIMENSIONS_MAX;
         end = dwarf_siblingof(&range, &range)) {
        Dwarf_Word *count = &counts[dimensions++];
        if (!number_of(&range, DW_AT_count, count))
            *count = number_of(&range, DW_AT_upper_bound, count) ? *count + 1 : 1;
    }
    const uint64_t element = type_of(type, type) ? size_of(type) : 0;
    for (size_t i = 0; i < dimensions; i++) {
        uint64_t stride = element;
        for (size_t inner = i + 1; inner < dimensions; inner++)
            stride *= counts[inner];
        if (!stride)
            return false;
        *name = label("%s[%" PRIu64 "]", name->text, *offset / stride);
        *offset %= stride;
    }
    return true;
}

static bool enter_member(Dwarf_Die *type, uint64_t *offset, struct label *name)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        Dwarf_Word at = 0;
        Dwarf_Die inner;
        if (!number_of(&member, DW_AT_data_member_location, &at) || !type_of(&member, &inner) ||
            *offset - at >= size_of(&inner))
            continue;
        const char *own = dwarf_diename(&member);
        if (own && strncmp(own, "_M_", 3) != 0) /* as std::array's elements are */
            *name = label("%s.%s", name->text, own);
        *offset -= at;
        *type = inner;
        return true;
    }
    return false;
}

static bool is_lock_type(const char *name, enum object_kind *kind)
{
    for (size_t i = 0; name && i < COUNT_OF(LOCK_TYPES); i++) {
        const size_t length = strlen(LOCK_TYPES[i].name);
        if (strncmp(name, LOCK_TYPES[i].name, length) == 0 &&
            (!name[length] || name[length - 1] == '<')) {
            *kind = LOCK_TYPES[i].kind;
            return true;
        }
    }
    return false;
}

static bool enter(Dwarf_Die *type, uint64_t *offset, struct label *name)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_array_type:
        return enter_array(type, offset, name);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return enter_member(type, offset, name);
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_atomic_type:
        return type_of(type, type);
    default:
        return false;
    }
}

bool module_variable(struct module *module, uint64_t address, struct variable *variable)
{
    uint64_t offset = 0;
    uint64_t size = 0;
    *variable = (struct variable){.name = module_symbol(module, address, &offset, &size)};
    if (!*variable->name.text)
        return false;
    const struct label lock = runtime_lock_name(variable->name.text);
    if (*lock.text) {
        *variable = (struct variable){lock, OBJECT_MUTEX, .of_runtime = true};
        return true;
    }
    Dwarf_Die *die = variable_at(module, address - offset);
    Dwarf_Die type;
    if (!die || !type_of(die, &type)) {
        variable->by_offset = offset && size > LONE_LOCK_BYTES;
        if (variable->by_offset)
            variable->name = label("%s+0x%" PRIx64, variable->name.text, offset);
        return true;
    }
    for (int depth = 0; depth < NESTING_MAX; depth++)
        if (is_lock_type(dwarf_diename(&type), &variable->kind) ||
            !enter(&type, &offset, &variable->name))
            break;
    return true;
}
