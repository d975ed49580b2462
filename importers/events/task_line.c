#include "importers/events/task_line.h"

static uint8_t flags_of(const struct words *words)
{
    uint8_t flags = 0;
    for (unsigned bit = 0; bit < TASK_FLAG_COUNT; bit++)
        flags |= words_number(words, TASK_FLAG_NAMES[bit]) ? 1U << bit : 0;
    return flags & ~TASK_OTHER_IS_THREAD;
}

bool task_line_read(const struct words *words, struct names *names, struct task_note *note)
{
    const int step = word_place(TASK_STEP_NAMES, TASK_STEP_COUNT, words_at(words, 3));
    const int wait =
        step == TASK_WAIT ? word_place(TASK_WAIT_NAMES, TASK_WAIT_COUNT, words_at(words, 4)) : 0;
    nanos slack = 0;
    *note = (struct task_note){strtoull(words_at(words, 2), NULL, 10),
                               (uint64_t)words_number(words, "by"),
                               .label = names_intern(names, words_value(words, "label")),
                               .step = (enum task_step)step,
                               .wait = (enum task_wait)wait,
                               .flags = flags_of(words)};
    if (*words_value(words, "at") && !nanos_parse(words_value(words, "at"), &note->at))
        return false;
    if (*words_value(words, "slack") && !nanos_parse(words_value(words, "slack"), &slack))
        return false;
    note->slack_ms = (uint8_t)CLAMP((slack + MILLISECOND - 1) / MILLISECOND, 0, UINT8_MAX);
    if (task_note_has_socket(note))
        note->socket.descriptor = (int32_t)(words_number(words, "connection") & INT32_MAX);
    else
        note->address = (uint64_t)words_number(words, "address");
    return note->id && step >= 0 && wait >= 0;
}
