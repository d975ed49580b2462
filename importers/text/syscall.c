/* System-call events:
 *
 *     sys_futex(uaddr: 6010a0, op: 80, ...)     sys_futex -> 0x0          tracefs
 *     sys_enter_futex: uaddr: 0x6010a0, ...     sys_exit_futex: 0x0       perf, trace-cmd
 *     sys_enter: NR 202 (6010a0, 80, ...)       sys_exit: NR 202 = 0      raw
 */
#include <linux/futex.h>

#include "importers/scan.h"
#include "importers/text/payload.h"

static uint64_t futex_op_named(const char *at)
{
    static const char *const COMMANDS[] = {"WAIT",           "WAKE",        "FD",
                                           "REQUEUE",        "CMP_REQUEUE", "WAKE_OP",
                                           "LOCK_PI",        "UNLOCK_PI",   "TRYLOCK_PI",
                                           "WAIT_BITSET",    "WAKE_BITSET", "WAIT_REQUEUE_PI",
                                           "CMP_REQUEUE_PI", "LOCK_PI2"};
    const size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_2");
    uint64_t op = 0;
    while (op < COUNT_OF(COMMANDS) &&
           (strlen(COMMANDS[op]) != length || !starts_with(at, COMMANDS[op])))
        op++;
    return strstr(at, "PRIVATE") ? op | FUTEX_PRIVATE_FLAG : op;
}

static uint64_t value_of(const char *fields, const char *key)
{
    uint64_t value = 0;
    for (const char *at = fields; (at = strstr(at, key));) {
        at += strlen(key);
        if (scan_word(&at, "=") || scan_word(&at, ": ")) {
            scan_hex(&at, &value);
            break;
        }
    }
    return value;
}

/* With a named operation the fields vary, so they go by key and not by place. */
static void scan_named_futex(const char *fields, const char *op, uint64_t *arguments)
{
    arguments[0] = value_of(fields, "uaddr");
    arguments[1] = futex_op_named(op + strlen("FUTEX_"));
    arguments[2] = value_of(fields, "val");
    arguments[3] = value_of(fields, "utime") | value_of(fields, "timespec");
}

/* Values are hex, with or without "0x"; the kernels that print decimal do so only below ten. Raw
 * fields are decimal unless they have "0x". */
static size_t scan_arguments(const char *at, size_t wanted, uint64_t *arguments)
{
    size_t count = 0;
    at = skip_blanks(at);
    /* libtraceevent prints the raw fields of a format that is newer than itself. */
    scan_word(&at, "[FAILED TO PARSE] ");
    const char separator = scan_word(&at, "__syscall_nr=") || scan_word(&at, "nr=")
                               ? '='
                               : ':'; /* trace-cmd report -R */
    for (; count < wanted && (at = strchr(at, separator)); count++) {
        at = skip_blanks(at + 1);
        int64_t decimal = 0;
        if ((*at == '-' || (separator == '=' && !starts_with(at, "0x"))) &&
            scan_decimal(&at, &decimal))
            arguments[count] = (uint64_t)decimal;
        else if (!scan_hex(&at, &arguments[count]))
            break;
    }
    return count;
}

/* What follows the descriptor of a call that moves data may quote that data, and is never read. */
static size_t arguments_wanted(const struct event *event)
{
    const enum call_family family = event->call.family;
    if (family == CALL_FUTEX || family == CALL_POLL || family == CALL_EPOLL)
        return 4;
    if (event->call.action == ACTION_SPLICE)
        return 3;
    return action_reads_second_argument(event->call.action) ? 2 : 1;
}

static enum verdict parse_entry(struct payload_parser *parser, const char *fields,
                                struct event *event)
{
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    const enum call_family family = event->call.family;
    const char *op = family == CALL_FUTEX ? strchr(fields, 'F') : NULL;
    const size_t wanted = arguments_wanted(event);
    if (op && starts_with(op, "FUTEX_"))
        scan_named_futex(fields, op, arguments);
    else if (scan_arguments(fields, wanted, arguments) < 3 && family == CALL_FUTEX)
        return VERDICT_UNREADABLE;
    event->kind = EVENT_CALL;
    kernel_call_arguments(parser->names, arguments, event);
    return VERDICT_EVENT;
}

static enum verdict parse_result(const char *at, struct event *event)
{
    uint64_t value = 0;
    event->kind = EVENT_RETURN;
    at = skip_blanks(at);
    const char *keyed = *at == '0' ? NULL : strstr(at, "ret=");
    if (keyed) /* trace-cmd report -R */
        at = keyed + strlen("ret=");
    if (!starts_with(at, "0x"))
        return scan_decimal(&at, &event->call.result) ? VERDICT_EVENT : VERDICT_UNREADABLE;
    if (!scan_hex(&at, &value))
        return VERDICT_UNREADABLE;
    const bool error_in_32_bits = value >> 12 == 0xfffff;
    event->call.result = error_in_32_bits ? (int32_t)value : (int64_t)value;
    return VERDICT_EVENT;
}

/* trace-cmd report -R gives them as bytes, the lowest first. */
static bool scan_argument_bytes(const char *at, uint64_t *arguments)
{
    uint8_t bytes[CALL_ARGUMENTS * sizeof *arguments];
    size_t count = 0;
    for (uint64_t byte = 0; count < sizeof bytes && scan_hex(&at, &byte); scan_word(&at, ", "))
        bytes[count++] = (uint8_t)byte;
    const size_t width = count / CALL_ARGUMENTS;
    for (size_t i = 0; i < width * CALL_ARGUMENTS; i++)
        arguments[i / width] |= (uint64_t)bytes[i] << 8 * (i % width);
    return *at == ']';
}

static enum verdict parse_raw(struct payload_parser *parser, const char *at, bool entering,
                              struct event *event)
{
    int64_t number = 0;
    at = skip_blanks(at);
    if (!(scan_word(&at, "NR ") || scan_word(&at, "id=")) || !scan_decimal(&at, &number))
        return VERDICT_UNREADABLE;
    kernel_call_numbered(&parser->calls, parser->names, number, event);
    if (!entering)
        return scan_word(&at, " = ") || starts_with(at, " ret=") ? parse_result(at, event)
                                                                 : VERDICT_UNREADABLE;
    uint64_t arguments[CALL_ARGUMENTS] = {0};
    const bool as_bytes = scan_word(&at, " args=ARRAY[");
    if (as_bytes && !scan_argument_bytes(at, arguments))
        return VERDICT_UNREADABLE;
    for (size_t i = 0; i < CALL_ARGUMENTS && !as_bytes; i++)
        if (!scan_word(&at, i ? ", " : " (") || !scan_hex(&at, &arguments[i]))
            return VERDICT_UNREADABLE;
    if (parser->votes)
        abi_vote(parser->votes, number, arguments);
    event->kind = EVENT_CALL;
    kernel_call_arguments(parser->names, arguments, event);
    return VERDICT_EVENT;
}

static void name_call(struct payload_parser *parser, const char *start, const char *end,
                      struct event *event)
{
    const name_id name = names_add(parser->names, start, (size_t)(end - start));
    kernel_call_named(&parser->calls, parser->names, name, event);
}

enum verdict payload_parse_call(struct payload_parser *parser, const char *at, struct event *event)
{
    if (scan_word(&at, "enter:"))
        return parse_raw(parser, at, true, event);
    if (scan_word(&at, "exit:"))
        return parse_raw(parser, at, false, event);
    const char *end = at;
    while (*end && *end != '(' && *end != ':' && *end != ' ')
        end++;
    const bool returning = *end == ':' ? scan_word(&at, "exit_") : starts_with(end, " -> ");
    if (!returning && !(*end == ':' ? scan_word(&at, "enter_") : *end == '('))
        return *end ? VERDICT_IGNORED : VERDICT_UNREADABLE;
    name_call(parser, at, end, event);
    if (!returning)
        return parse_entry(parser, end + 1, event);
    return parse_result(*end == ':' ? end + 1 : end + strlen(" -> "), event);
}
