/* Trace Event JSON, as Chrome and Perfetto write it. Its only scheduler events are in one string,
 * which is tracefs text. */
#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "importers/importer.h"

#define KEY "\"systemTraceEvents\""
/* Writers put one of the two keys first, or after a little metadata. */
#define KEY_WITHIN 4096

static bool recognise(const struct input *input)
{
    const char *head = input->head.items;
    const size_t reach = MIN(input->head.count, KEY_WITHIN);
    return memchr(head, '{', reach) &&
           (memmem(head, reach, "\"traceEvents\"", strlen("\"traceEvents\"")) ||
            memmem(head, reach, KEY, strlen(KEY)));
}

/* Only that string is parsed, since the rest may be far larger. */
static json_t *find_text(const char *bytes, size_t size, struct error *error)
{
    const char *key = memmem(bytes, size, KEY, strlen(KEY));
    const char *colon = key ? memchr(key, ':', size - (size_t)(key - bytes)) : NULL;
    json_error_t problem;
    json_t *text = colon ? json_loadb(colon + 1, size - (size_t)(colon + 1 - bytes),
                                      JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem)
                         : NULL;
    if (json_string_length(text))
        return text;
    if (colon && !text)
        error_format(error, "its systemTraceEvents cannot be read: %s; copy it again",
                     problem.text);
    else
        error_format(
            error,
            "it is Trace Event JSON without systemTraceEvents, so it has no scheduler "
            "events that whywait reads; if it was made from a Perfetto trace, give whywait that");
    json_decref(text);
    return NULL;
}

/* A file in memory that holds the text; or -1. */
static int extract_text(const struct input *input, struct error *error)
{
    char *bytes = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->fd, 0);
    if (bytes == MAP_FAILED) {
        error_format(error, "cannot read it: %s", strerror(errno));
        return -1;
    }
    json_t *text = find_text(bytes, input->size, error);
    munmap(bytes, input->size);
    if (!text)
        return -1;
    int fd = memfd_create("trace", MFD_CLOEXEC);
    const size_t length = json_string_length(text);
    if (fd < 0 || pwrite(fd, json_string_value(text), length, 0) != (ssize_t)length) {
        error_format(error, "cannot hold its systemTraceEvents in memory");
        close(fd);
        fd = -1;
    }
    json_decref(text);
    return fd;
}

static bool read_json(struct input *input, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    const int fd = input_make_seekable(input, error) ? extract_text(input, error) : -1;
    if (fd < 0)
        return false;
    struct input text;
    const bool done =
        input_adopt(&text, fd, error) && TEXT_IMPORTER.read(&text, trace, sink, error);
    input_close(&text);
    return done;
}

const struct importer JSON_IMPORTER = {recognise, read_json, .states_facts = false};
