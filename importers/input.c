#include "importers/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"

#define HEAD_BYTES ((size_t)1 << 20)

static bool fill(struct input *input, char *bytes, size_t room, size_t *got, struct error *error)
{
    while (*got < room) {
        if (!progress_step("Reading", input->position + *got, input->size))
            return progress_check(error);
        const ssize_t count = read(input->fd, bytes + *got, room - *got);
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return FAIL(error, "cannot read it: %s", strerror(errno));
    }
    return true;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    *input = (struct input){0};
    const bool standard = strcmp(path, "-") == 0;
    input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return FAIL(error, "cannot open it: %s; check the path%s", strerror(errno),
                    errno == EACCES ? " and its permissions" : "");
    if (S_ISDIR(status.st_mode))
        return FAIL(error, "it is a directory; name a trace inside it");
    if (isatty(input->fd))
        return FAIL(error, "it is a terminal; pipe a trace in, or name a file");
    input->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    VEC_RESERVE(&input->head, HEAD_BYTES + 1);
    if (!fill(input, input->head.items, HEAD_BYTES, &input->head.count, error))
        return false;
    input->head.items[input->head.count] = '\0';
    return input->head.count > 0 ||
           FAIL(error, "it is empty; check that tracing was on, then save the trace again");
}

bool input_read(struct input *input, void *bytes, size_t room, size_t *got, struct error *error)
{
    *got = 0;
    if (input->position < input->head.count) {
        *got = LESSER(room, input->head.count - input->position);
        memcpy(bytes, input->head.items + input->position, *got);
    }
    const bool ended = input->head.count < HEAD_BYTES;
    if (!ended && !fill(input, bytes, room, got, error))
        return false;
    input->position += *got;
    return true;
}

void input_close(struct input *input)
{
    if (input->fd >= 0)
        close(input->fd);
    VEC_FREE(&input->head);
}
