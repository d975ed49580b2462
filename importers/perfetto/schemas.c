#include "importers/perfetto/schemas.h"

#include "importers/perfetto/numbers.h"

/* Each has its payload's number, and the names of its fields from number 1 on. Perfetto's
 * signal_deliver and kfree_skb are left out: they lack the handler and the reason, so a signal that
 * was caught would pass for a crash. */
static const struct {
    uint32_t number;
    const char *name, *fields;
} FIXED[] = {
    {3, "print", ""},
    {4, "sched_switch", "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio"},
    {17, "sched_wakeup", "comm pid prio success target_cpu"},
    {18, "sched_blocked_reason", "pid caller io_wait"},
    {20, "sched_waking", "comm pid prio"},
    {24, "softirq_entry", "vec"},
    {25, "softirq_exit", "vec"},
    {36, "irq_handler_entry", "irq name"},
    {37, "irq_handler_exit", ""},
    {113, "suspend_resume", "action val start"},
    {114, "sched_wakeup_new", "comm pid prio"},
    {235, "task_newtask", "pid comm clone_flags"},
    {236, "task_rename", "pid oldcomm newcomm"},
    {237, "sched_process_exec", "filename pid old_pid"},
    {238, "sched_process_exit", "comm pid"},
    {239, "sched_process_fork", "parent_comm parent_pid child_comm child_pid"},
    {325, "signal_generate", "code comm group pid result sig"},
    {329, "sys_enter", ""},
    {330, "sys_exit", ""},
    {362, "inet_sock_set_state",
     "daddr dport family newstate oldstate protocol saddr skaddr sport"},
    {363, "tcp_retransmit_skb", "daddr dport saddr skaddr skbaddr sport state"},
    {491, "sched_migrate_task", "comm pid prio orig_cpu dest_cpu"},
    {553, "hrtimer_expire_entry", ""},
    {554, "hrtimer_expire_exit", ""},
    {559, "local_timer_entry", ""},
    {560, "local_timer_exit", ""},
};

static bool begin_call(struct schema *schema, struct wire_bytes name, const char *prefix)
{
    const size_t skipped = strlen(prefix);
    if (!wire_starts_with(name, prefix) || name.size - skipped >= sizeof schema->call)
        return false;
    memcpy(schema->call, name.at + skipped, name.size - skipped);
    return *schema->call;
}

void schema_begin(struct schema *schema, struct wire_bytes name)
{
    const bool is_name = name.size && !memchr(name.at, '\0', name.size);
    *schema = (struct schema){.row = is_name ? tracepoint_named((char *)name.at, name.size) : NULL};
    if (schema->row)
        schema->form = FORM_ROW;
    else if (wire_equals(name, "print"))
        schema->form = FORM_MARKER;
    else if (wire_equals(name, "sys_enter"))
        schema->form = FORM_RAW_ENTER;
    else if (wire_equals(name, "sys_exit"))
        schema->form = FORM_RAW_EXIT;
    else if (begin_call(schema, name, "sys_enter_"))
        schema->form = FORM_ENTER;
    else if (begin_call(schema, name, "sys_exit_"))
        schema->form = FORM_EXIT;
}

void schema_add_field(struct schema *schema, uint64_t number, struct wire_bytes name)
{
    const bool is_call = schema->form == FORM_ENTER || schema->form == FORM_EXIT;
    if (number >= SCHEMA_NUMBER_LIMIT)
        return;
    if (is_call && schema->argument_count < CALL_ARGUMENTS && !wire_equals(name, "__syscall_nr") &&
        !wire_equals(name, "nr"))
        schema->places[number] = ++schema->argument_count;
    for (uint8_t i = 0; schema->row && i < FIELDS_MAX; i++)
        if (schema->row->fields[i].name && wire_equals(name, schema->row->fields[i].name))
            schema->places[number] = i + 1;
}

static void add(struct schemas *schemas, uint32_t number, const struct schema *schema)
{
    if (schema->form != FORM_UNUSED)
        MAP_ITEM(&schemas->by_number, 0, number, &schemas->all, *schema);
}

void schemas_init(struct schemas *schemas)
{
    *schemas = (struct schemas){0};
    for (size_t i = 0; i < COUNT_OF(FIXED); i++) {
        struct schema schema;
        schema_begin(&schema, (struct wire_bytes){(uint8_t *)FIXED[i].name, strlen(FIXED[i].name)});
        const char *at = FIXED[i].fields;
        for (uint32_t number = 1; *at; number++) {
            const size_t length = strcspn(at, " ");
            schema_add_field(&schema, number, (struct wire_bytes){(uint8_t *)at, length});
            at += length + (at[length] == ' ');
        }
        add(schemas, FIXED[i].number, &schema);
    }
}

void schemas_add_descriptor(struct schemas *schemas, struct wire_bytes descriptor)
{
    const struct wire_bytes described = wire_find(descriptor, DESCRIPTOR_MESSAGE).bytes;
    struct wire_message message = wire_open(described);
    struct wire_field field;
    struct schema schema;
    schema_begin(&schema, wire_find(described, DESCRIPTOR_MESSAGE_NAME).bytes);
    while (wire_next(&message, &field))
        if (field.number == DESCRIPTOR_MESSAGE_FIELD)
            schema_add_field(&schema, wire_find(field.bytes, DESCRIPTOR_FIELD_NUMBER).value,
                             wire_find(field.bytes, DESCRIPTOR_FIELD_NAME).bytes);
    add(schemas, (uint32_t)wire_find(descriptor, DESCRIPTOR_NUMBER).value, &schema);
}

const struct schema *schemas_find(const struct schemas *schemas, uint32_t number)
{
    const uint32_t place = map_get(&schemas->by_number, 0, number);
    return place ? &schemas->all.items[place - 1] : NULL;
}

void schemas_free(struct schemas *schemas)
{
    VEC_FREE(&schemas->all);
    map_free(&schemas->by_number);
}
