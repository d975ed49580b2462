/* The parsers of --names, which read whatever a server's clients send. An input is a list of reads,
 * with SEPARATOR between them. The first byte of each says how it is read. */
#include <string.h>

#include "base/mem.h"
#include "fuzz.h"
#include "record/names/conversations.h"
#include "record/names/vocabulary.h"

#define SEPARATOR "~~"

enum read_flag {
    ON_SECOND_SOCKET = 1 << 0,
    HAS_MORE = 1 << 1, /* than was copied */
    FOLLOWS_LOSS = 1 << 2,
    FOLLOWS_ANSWER = 1 << 3,
};

/* Its first character must not make a spreadsheet take it for a formula. */
static void check_name(const char *name)
{
    if (strlen(name) > REQUEST_NAME_BYTES_MAX || (*name && strchr("=+-@ ", *name)))
        abort();
    for (; *name; name++)
        if (*name < ' ' || *name > '~' || *name == '\'' || *name == '"')
            abort();
}

static void take(struct conversations *conversations, uint8_t flags, const uint8_t *bytes,
                 size_t size)
{
    const size_t seen = MIN(size, READ_BYTES_SEEN_MAX);
    const uint32_t socket = flags & ON_SECOND_SOCKET;
    char *copy = mem_alloc(seen, 1); /* so that the sanitizer knows where it ends */
    memcpy(copy, bytes, seen);
    if (flags & FOLLOWS_LOSS)
        conversations_on_loss(conversations);
    if (flags & FOLLOWS_ANSWER)
        conversations_take_number(conversations, socket, flags >> 4);
    conversations_take_read(
        conversations,
        (struct seen_read){socket, copy, seen, size + (flags & HAS_MORE ? flags : 0)});
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct names names = {0};
    struct conversations *conversations = conversations_new(&names);
    for (const uint8_t *at = bytes, *end = bytes + size; at < end;) {
        const uint8_t *next = memmem(at + 1, (size_t)(end - at - 1), SEPARATOR, strlen(SEPARATOR));
        take(conversations, *at, at + 1, (size_t)((next ? next : end) - at - 1));
        at = next ? next + strlen(SEPARATOR) : end;
    }
    VEC_EACH (name, &names.texts)
        check_name(*name);
    conversations_free(conversations);
    names_free(&names);
    return 0;
}
