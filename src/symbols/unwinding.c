#include "symbols/unwinding.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/call_sites.h"

#ifdef __aarch64__
#define DWARF_FP 29
#define DWARF_SP 31
#else
#define DWARF_FP 6
#define DWARF_SP 7
#endif
/* Drops a pointer authentication code. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

enum __attribute__((packed)) base {
    BASE_LOST,
    BASE_UNCHANGED,
    BASE_CFA,
    BASE_SP,
    BASE_FP,
};

struct place {
    int32_t offset;
    enum base base;
    bool in_memory;
};

/* Where a frame keeps its caller's registers. */
struct rule {
    struct place cfa, pc, fp;
    bool in_musl; /* which is built with neither tables nor frame pointers */
};

static enum base base_of(uint64_t number)
{
    return number == DWARF_SP ? BASE_SP : number == DWARF_FP ? BASE_FP : BASE_LOST;
}

static struct place place_of(const Dwarf_Op *ops, size_t count, bool in_memory)
{
    struct place place = {.base = ops ? BASE_LOST : BASE_UNCHANGED, .in_memory = in_memory};
    for (size_t i = 0; ops && i < count; i++) {
        const Dwarf_Op *op = &ops[i];
        if (op->atom == DW_OP_call_frame_cfa)
            place.base = BASE_CFA;
        else if (op->atom == DW_OP_plus_uconst)
            place.offset += (int32_t)op->number;
        else if (op->atom == DW_OP_bregx)
            place = (struct place){(int32_t)op->number2, base_of(op->number), in_memory};
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            place = (struct place){(int32_t)op->number, base_of(op->atom - DW_OP_breg0), in_memory};
        else if (op->atom == DW_OP_deref && !place.in_memory)
            place.in_memory = true;
        else
            return (struct place){0};
    }
    return place;
}

static struct place register_place(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return dwarf_frame_register(frame, number, room, &ops, &count) == 0 ? place_of(ops, count, true)
                                                                        : (struct place){0};
}

static struct rule read_rule(const struct module *module, uint64_t address)
{
    /* Generated code, and Go's, has no tables but keeps a frame pointer. */
    struct rule rule = {{16, BASE_FP, false}, {-8, BASE_CFA, true}, {-16, BASE_CFA, true}, false};
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (!module->elf && *module->origin.path == '/' && module->origin.path[1] != '/')
        return (struct rule){0};
#ifdef __x86_64__
    /* Go's own table needs no frame pointer, which a function without a frame does not set. */
    int32_t size = 0;
    if (module->go && go_table_frame_size(module->go, address, &size))
        return (struct rule){{size + 8, BASE_SP, false},
                             rule.pc,
                             size ? rule.fp : (struct place){.base = BASE_UNCHANGED},
                             false};
#endif
    if (module->frames && dwarf_cfi_addrframe(module->frames, address, &frame) == 0 &&
        dwarf_frame_cfa(frame, &ops, &count) == 0)
        rule = (struct rule){place_of(ops, count, false),
                             register_place(frame, dwarf_frame_info(frame, NULL, NULL, NULL)),
                             register_place(frame, DWARF_FP), false};
#ifdef __x86_64__
    else
        rule.in_musl = module->is_musl;
#endif
    free(frame);
    return rule;
}

static struct rule rule_at(struct unwinder *unwinder, const struct spaces *spaces,
                           struct location location)
{
    const struct module *module = spaces_module(spaces, location);
    if (!module->frames && !module->go)
        return read_rule(module, location.address);
    uint32_t number = map_get(&unwinder->rule_by_location, location.module, location.address);
    if (!number) {
        VEC_PUSH(&unwinder->rules, read_rule(module, location.address));
        number = (uint32_t)unwinder->rules.count;
        map_put(&unwinder->rule_by_location, location.module, location.address, number);
    }
    return unwinder->rules.items[number - 1];
}

/* 0 if its register is unknown. */
static uint64_t address_of(struct place place, const struct registers *now)
{
    const uint64_t bases[] = {[BASE_CFA] = now->cfa, [BASE_SP] = now->sp, [BASE_FP] = now->fp};
    return bases[place.base] ? bases[place.base] + (uint64_t)(int64_t)place.offset : 0;
}

/* 0 if it cannot be known. */
static uint64_t value_at(struct place place, const struct registers *now,
                         const struct stack_copy *copy, uint64_t unchanged)
{
    uint64_t value = address_of(place, now);
    if (place.base == BASE_UNCHANGED)
        return unchanged;
    if (!value || !place.in_memory)
        return value;
    /* In an epilogue the register has been popped already. */
    if (value < copy->sp)
        return unchanged;
    if (copy->size < sizeof value || value - copy->sp > copy->size - sizeof value)
        return 0;
    memcpy(&value, copy->bytes + (value - copy->sp), sizeof value);
    return value;
}

uint64_t unwinding_word(const struct unwinding *unwinding, uint64_t address)
{
    return value_at((struct place){0, BASE_SP, true}, &(struct registers){.sp = address},
                    unwinding->copy, 0);
}

bool unwinding_is_in_musl(const struct unwinding *unwinding, struct location location)
{
    return rule_at(unwinding->unwinder, unwinding->spaces, location).in_musl;
}

/* A return address may lie just past its function. */
struct location unwinding_locate(const struct unwinding *unwinding, uint64_t pc, size_t depth)
{
    return spaces_locate_code(unwinding->spaces, unwinding->space, pc - (depth > 0));
}

struct walked unwinding_walk(const struct unwinding *unwinding, size_t count, uint64_t pc,
                             struct registers now)
{
    const struct stack_copy *copy = unwinding->copy;
    while (pc && count < unwinding->room) {
        const struct location location = unwinding_locate(unwinding, pc, count);
        if (!location.module)
            break;
        unwinding->addresses[count++] = pc;
        const struct rule rule = rule_at(unwinding->unwinder, unwinding->spaces, location);
        if (rule.in_musl)
            return (struct walked){count, now, END_IN_MUSL};
        now.cfa = value_at(rule.cfa, &now, copy, 0);
        if (rule.cfa.base == BASE_FP && !now.fp)
            return (struct walked){count, now, END_NO_FRAME_POINTER};
        if (now.cfa < now.sp)
            break;
        if (rule.pc.base == BASE_LOST)
            return (struct walked){count, now, END_OUTERMOST};
        pc = value_at(rule.pc, &now, copy, count == 1 ? copy->link : 0) & ADDRESS_MASK;
        if (unwinding->slots && count < unwinding->room)
            unwinding->slots[count] = rule.pc.in_memory ? address_of(rule.pc, &now) : 0;
        /* libdw 0.188 calls a register that a function never saves undefined. */
        const uint64_t fp =
            rule.fp.base == BASE_LOST ? now.fp : value_at(rule.fp, &now, copy, now.fp);
        now = (struct registers){now.cfa, fp, 0};
    }
    return (struct walked){count, now, END_LOST};
}

struct location unwinding_function(const struct unwinding *unwinding, size_t depth)
{
    struct location location = unwinding_locate(unwinding, unwinding->addresses[depth], depth);
    location.address =
        call_sites_function_start(spaces_module(unwinding->spaces, location), location.address);
    return location;
}
