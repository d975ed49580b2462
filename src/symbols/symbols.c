#include "symbols/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "model/runtimes/generated.h"

#define UNWIND_DEPTH 256
#define MAP_GAP_MIN (10 * MILLISECOND)
#define MAP_GAP_MAX SECOND
/* A file of this size loads in a fraction of a second, even if it is compressed. */
#define LOAD_AHEAD_FILE_BYTES_MAX ((size_t)12 << 20)
#define LOAD_AHEAD_BYTES_MAX ((size_t)32 << 20)

static stack_id add_raw(struct symbols *symbols, stack_id caller, struct location location,
                        bool returning)
{
    const uint64_t place =
        (uint64_t)location.module << 48 ^ (location.address << 17 >> 16 | returning);
    stack_id id = map_get(&symbols->raw_by_place, caller, place);
    if (id || symbols->raw.count >= RAW_FRAMES_MAX)
        return id ? id : caller;
    VEC_PUSH(&symbols->raw, (struct raw_frame){caller, 0, location, returning});
    map_put(&symbols->raw_by_place, caller, place, (stack_id)symbols->raw.count);
    return (stack_id)symbols->raw.count;
}

/* A trace that is imported has times of another day, and reads the map only once. Most programs
 * that generate code never write a map, so a search that fails is repeated less and less often. */
static void read_perf_map(struct generator *generator, bool is_live)
{
    const nanos now = nanos_now();
    perf_map_read(generator->map);
    generator->map_gap = perf_map_is_expected(generator->map)
                             ? 0
                             : CLAMP(2 * generator->map_gap, MAP_GAP_MIN, MAP_GAP_MAX);
    generator->map_due = is_live ? now + generator->map_gap : INT64_MAX;
}

/* Generated code comes and goes, so its line in the map is chosen as soon as it is seen. */
static struct location in_perf_map(struct symbols *symbols, struct location location, nanos time)
{
    const uint32_t number = map_get(&symbols->spaces.generator_by_module, 0, location.module);
    if (!number)
        return location;
    struct generator *generator = &symbols->spaces.generators.items[number - 1];
    if (time >= generator->map_due)
        read_perf_map(generator, symbols->is_live);
    const uint32_t line = perf_map_find(generator->map, location.address);
    return line ? (struct location){MODULE_PERF_MAPS, (uint64_t)number * PERF_MAP_LINES_MAX + line}
                : location;
}

stack_id symbols_raw_stack(struct symbols *symbols, struct space space, const uint64_t *addresses,
                           size_t count, bool returning)
{
    stack_id stack = 0;
    while (count--) {
        const bool after_call = count > 0 || returning;
        const struct location location =
            spaces_locate_code(&symbols->spaces, space, addresses[count] - after_call);
        if (location.module && location.module < MODULE_PERF_MAPS)
            stack = add_raw(symbols, stack, in_perf_map(symbols, location, space.time), after_call);
    }
    return stack;
}

stack_id symbols_unwind(struct symbols *symbols, struct space space, const struct stack_copy *copy)
{
    uint64_t addresses[UNWIND_DEPTH];
    const size_t count =
        unwind(&symbols->unwinder, &symbols->spaces, space, *copy, addresses, UNWIND_DEPTH);
    return symbols_raw_stack(symbols, space, addresses, count, false);
}

stack_id symbols_raw_kernel(struct symbols *symbols, stack_id outer, const uint64_t *addresses,
                            size_t count)
{
    while (count--)
        outer = add_raw(symbols, outer,
                        (struct location){MODULE_KERNEL, addresses[count] - (count > 0)}, false);
    return outer;
}

stack_id symbols_raw_kernel_function(struct symbols *symbols, stack_id outer, name_id function)
{
    return add_raw(symbols, outer, (struct location){MODULE_KERNEL_NAMES, function}, false);
}

stack_id symbols_raw_known(struct symbols *symbols, stack_id outer, stack_id frames)
{
    return frames ? add_raw(symbols, outer, (struct location){MODULE_KNOWN, frames}, false) : outer;
}

static stack_id name_generated(struct symbols *symbols, struct trace *trace, uint64_t address,
                               stack_id caller)
{
    struct frame frame = {caller, .module = names_intern(&trace->names, GENERATED_MODULE)};
    perf_map_name(symbols->spaces.generators.items[address / PERF_MAP_LINES_MAX - 1].map,
                  address % PERF_MAP_LINES_MAX, &trace->names, &frame);
    return stacks_add(&trace->stacks, &frame);
}

struct location symbols_lasting_location(struct symbols *symbols, struct trace *trace,
                                         struct location location)
{
    if (location.module != MODULE_PERF_MAPS)
        return location;
    return (struct location){MODULE_KNOWN, name_generated(symbols, trace, location.address, 0)};
}

static stack_id name_frame(struct symbols *symbols, struct trace *trace,
                           const struct raw_frame *raw, stack_id caller, bool is_sampled)
{
    /* A JVM writes its map only when asked, which may have been since. */
    const struct location location = in_perf_map(symbols, raw->location, 0);
    if (location.module == MODULE_PERF_MAPS)
        return name_generated(symbols, trace, location.address, caller);
    if (location.module == MODULE_KNOWN)
        return stacks_graft(&trace->stacks, caller, (stack_id)location.address);
    if (location.module >= MODULE_KERNEL_NAMES) {
        const char *name = location.module == MODULE_KERNEL_NAMES
                               ? names_text(&trace->names, (name_id)location.address)
                           : symbols->own_kernel
                               ? kallsyms_name(&symbols->kallsyms, location.address)
                               : "";
        const struct frame frame = {.caller = caller,
                                    .function = names_intern(&trace->names, name),
                                    .module = names_intern(&trace->names, "kernel"),
                                    .in_kernel = true};
        const bool repeats = !*name && caller && stacks_frame(&trace->stacks, caller)->in_kernel;
        return repeats ? caller : stacks_add(&trace->stacks, &frame);
    }
    struct module *module = spaces_module(&symbols->spaces, location);
    /* A sample that falls in the preload library is in a call that it wraps, such as a lock's. */
    if (*symbols->hidden_module.text && !is_sampled &&
        strcmp(basename(module->origin.path), symbols->hidden_module.text) == 0)
        return caller;
    const uint64_t key = location.address << 1 | raw->returning;
    stack_id frames = map_get(&symbols->frames_by_location, location.module, key);
    if (!frames) {
        frames = module_frames(module, location.address, raw->returning, trace);
        map_put(&symbols->frames_by_location, location.module, key, frames);
    }
    return stacks_graft(&trace->stacks, caller, frames);
}

static stack_id name_stack(struct symbols *symbols, struct trace *trace, stack_id id,
                           bool is_sample)
{
    struct raw_frame *unnamed[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (; id && !symbols->raw.items[id - 1].named && depth < STACK_MAX_DEPTH;
         id = symbols->raw.items[id - 1].caller)
        unnamed[depth++] = &symbols->raw.items[id - 1];
    stack_id named = id ? symbols->raw.items[id - 1].named : 0;
    while (depth--) {
        struct raw_frame *raw = unnamed[depth];
        named = raw->named = name_frame(symbols, trace, raw, named, is_sample && !raw->returning);
    }
    return named;
}

static bool find_variable(struct symbols *symbols, const struct event *event, uint64_t address,
                          struct variable *variable)
{
    const struct location location =
        spaces_locate_data(&symbols->spaces, (struct space){event->pid, event->time}, address);
    return location.module &&
           module_variable(spaces_module(&symbols->spaces, location), location.address, variable);
}

static void keep_unnamed_global(struct symbols *symbols, struct trace *trace,
                                const struct event *event, uint64_t address)
{
    const struct location location =
        spaces_locate_data(&symbols->spaces, (struct space){event->pid, event->time}, address);
    if (!location.module)
        return;
    const struct module *module = spaces_module(&symbols->spaces, location);
    const name_id path = names_intern(&trace->names, module->origin.path);
    const name_id build_id = names_intern(&trace->names, module_build_id(module).text);
    if (build_id)
        VEC_PUSH(&trace->unnamed_globals,
                 (struct unnamed_global){event->pid, address, path, build_id, location.address});
}

static void declare(struct symbols *symbols, struct trace *trace, const struct event *event,
                    uint64_t address, struct events *out)
{
    struct variable variable;
    if (!address || event->pid <= 0 || map_get(&symbols->looked_up, (uint32_t)event->pid, address))
        return;
    map_put(&symbols->looked_up, (uint32_t)event->pid, address, 1);
    if (find_variable(symbols, event, address, &variable))
        events_add(out, EVENT_DECLARE, event->time, event->tid)->sync =
            (struct sync){.address = address,
                          .kind = variable.kind,
                          .by_offset = variable.by_offset,
                          .chosen = variable.of_runtime,
                          .label = names_intern(&trace->names, variable.name.text)};
    else
        keep_unnamed_global(symbols, trace, event, address);
}

static name_id name_spin(struct symbols *symbols, struct trace *trace, const struct event *event)
{
    struct variable lock;
    if (!find_variable(symbols, event, (uint64_t)event->span.number, &lock))
        lock.name = label("0x%" PRIx64, (uint64_t)event->span.number);
    return names_intern(&trace->names, label(SPIN_SPAN_PREFIX "%s", lock.name.text).text);
}

/* Gives the object that a task waits for the name of its variable, if it is a global. */
static void name_awaited(struct symbols *symbols, struct trace *trace, struct event *event)
{
    struct task_note *note = &event->note;
    const uint32_t scope = ~(uint32_t)event->pid; /* apart from the locks of threads */
    struct variable variable;
    if (!note->address || task_note_has_socket(note) || note->flags & TASK_LABEL_IS_NAME)
        return;
    uint32_t known = map_get(&symbols->looked_up, scope, note->address); /* 1 + a name's id */
    if (!known && find_variable(symbols, event, note->address, &variable)) {
        known = 1 + names_intern(&trace->names, variable.name.text);
        map_put(&symbols->looked_up, scope, note->address, known);
    }
    if (known > 1) {
        note->label = known - 1;
        note->flags |= TASK_LABEL_IS_NAME;
    }
}

void symbols_resolve(struct symbols *symbols, struct trace *trace, const struct event *events,
                     size_t count, struct events *out)
{
    for (size_t i = 0; i < count; i++) {
        struct event event = events[i];
        if (event.stack)
            event.stack = name_stack(symbols, trace, event.stack, event.kind == EVENT_SAMPLE);
        if ((event.kind == EVENT_CALL || event.kind == EVENT_FOUND) &&
            event.call.family == CALL_FUTEX) {
            declare(symbols, trace, &event, event.call.first, out);
        } else if (event.kind == EVENT_INTENT && event.sync.size) {
            event.sync.created = name_stack(symbols, trace, event.sync.created, false);
            declare(symbols, trace, &event, event.sync.address, out);
            if (event.sync.kind == OBJECT_CONDITION)
                declare(symbols, trace, &event, event.sync.partner, out);
        } else if (event.kind == EVENT_TASK && event.note.step == TASK_WAIT) {
            name_awaited(symbols, trace, &event);
        } else if (event.kind == EVENT_SPAN && event.span.spin) {
            event.span.name = name_spin(symbols, trace, &event);
        }
        VEC_PUSH(out, event);
    }
}

static bool load_ahead(struct symbols *symbols, struct location location)
{
    if (location.module == MODULE_KERNEL && symbols->own_kernel && !symbols->kallsyms.loaded) {
        kallsyms_name(&symbols->kallsyms, location.address);
        return true;
    }
    if (location.module >= MODULE_PERF_MAPS)
        return false;
    const size_t bytes = module_load_if_small(
        spaces_module(&symbols->spaces, location),
        MIN(LOAD_AHEAD_FILE_BYTES_MAX, LOAD_AHEAD_BYTES_MAX - symbols->bytes_loaded));
    symbols->bytes_loaded += bytes;
    return bytes;
}

void symbols_load_ahead(struct symbols *symbols)
{
    while (symbols->raw_loaded < symbols->raw.count &&
           !load_ahead(symbols, symbols->raw.items[symbols->raw_loaded++].location))
        continue;
}

void symbols_forget_trace(struct symbols *symbols)
{
    VEC_EACH (raw, &symbols->raw)
        raw->named = 0;
    map_free(&symbols->frames_by_location);
    map_free(&symbols->looked_up);
}

void symbols_free(struct symbols *symbols)
{
    spaces_free(&symbols->spaces);
    unwinder_free(&symbols->unwinder);
    kallsyms_free(&symbols->kallsyms);
    VEC_FREE(&symbols->raw);
    map_free(&symbols->raw_by_place);
    map_free(&symbols->frames_by_location);
    map_free(&symbols->looked_up);
}
