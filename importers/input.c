#include "importers/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "importers/spool.h"

#define HEAD_BYTES ((size_t)1 << 20)
/* In a folder that perf wrote, the file that has the header. */
#define PERF_FOLDER_FILE "data"
#define BLOCK_BYTES 65536
/* No trace shrinks this much; what does is meant to fill a disk. */
#define RATIO_MAX 500
#define RATIO_FREE_BYTES ((uint64_t)64 << 20)

/* The errno, if unpacking failed through no fault of the file's; otherwise 0. */
static int machine_failure(const struct input *input)
{
    return archive_errno(input->archive) == ENOMEM ? ENOMEM : input->failure;
}

static bool explain_unpacking(const struct input *input, struct error *error)
{
    if (machine_failure(input))
        return FAIL(error, "cannot read it: %s", strerror(machine_failure(input)));
    return FAIL(error, "cannot unpack it: %s; is it cut short?",
                archive_error_string(input->archive));
}

bool input_check_ratio(uint64_t unpacked, uint64_t packed, struct error *error)
{
    return unpacked <= RATIO_FREE_BYTES || unpacked / RATIO_MAX <= packed + BLOCK_BYTES ||
           FAIL(error, "it unpacks to over %d times its size, which no trace does", RATIO_MAX);
}

static ssize_t read_some(struct input *input, char *bytes, size_t room, uint64_t position,
                         struct error *error)
{
    if (!input->archive) {
        const ssize_t count = pread(input->fd, bytes, room, (off_t)position);
        if (count < 0)
            error_format(error, "cannot read it: %s", strerror(errno));
        return count;
    }
    /* A piece at a time, since a failure loses what that call had unpacked. */
    const ssize_t count =
        input->cut ? 0 : archive_read_data(input->archive, bytes, MIN(room, BLOCK_BYTES));
    if (!input_check_ratio(position, (uint64_t)archive_filter_bytes(input->archive, -1), error))
        return -1;
    input->cut |= count < 0 && position > 0 && !machine_failure(input);
    if (count < 0 && !input->cut)
        explain_unpacking(input, error);
    return input->cut ? 0 : count;
}

static bool fill(struct input *input, char *bytes, size_t room, size_t *got, struct error *error)
{
    while (*got < room) {
        const uint64_t position = input->position + *got;
        if (!progress_step("Reading",
                           input->archive ? (uint64_t)archive_filter_bytes(input->archive, -1)
                                          : position,
                           input->size))
            return progress_check(error);
        const ssize_t count = read_some(input, bytes + *got, room - *got, position, error);
        if (count <= 0)
            return progress_check(error) && count == 0;
        *got += (size_t)count;
    }
    return true;
}

static bool read_head(struct input *input, struct error *error)
{
    VEC_RESERVE(&input->head, HEAD_BYTES + 1);
    input->head.count = 0;
    const bool done = fill(input, input->head.items, HEAD_BYTES, &input->head.count, error);
    input->head.items[input->head.count] = '\0';
    return done;
}

static int next_file(struct input *input)
{
    struct archive_entry *entry = NULL;
    int status = ARCHIVE_OK;
    while ((status = archive_read_next_header(input->archive, &entry)) == ARCHIVE_OK &&
           archive_entry_filetype(entry) != AE_IFREG)
        continue;
    return status;
}

/* libarchive's own reader would wait on through a signal. */
static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    static char bytes[BLOCK_BYTES];
    struct input *input = context;
    ssize_t count = -1;
    errno = EINTR;
    while (count < 0 && errno == EINTR && !progress_signal())
        count = read(input->fd, bytes, sizeof bytes);
    if (count < 0) {
        input->failure = errno;
        archive_set_error(archive, errno, "%s", strerror(errno));
    }
    *block = bytes;
    return count;
}

static bool unpack(struct input *input, struct error *error)
{
    struct archive *archive = input->archive = mem_check(archive_read_new());
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    const int status = archive_read_open(archive, input, NULL, read_block, NULL) == ARCHIVE_OK
                           ? next_file(input)
                           : ARCHIVE_FATAL;
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
        return explain_unpacking(input, error);
    if (input->size && archive_filter_count(archive) == 1 &&
        archive_format(archive) == ARCHIVE_FORMAT_RAW) {
        archive_read_free(archive);
        input->archive = NULL;
    }
    return status == ARCHIVE_EOF || read_head(input, error);
}

bool input_adopt(struct input *input, int fd, struct error *error)
{
    *input = (struct input){.fd = fd, .folder = -1};
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return FAIL(error, "cannot open it: %s; check the path%s", strerror(errno),
                    errno == EACCES ? " and its permissions" : "");
    if (S_ISDIR(status.st_mode))
        return FAIL(error, "it is a directory; %s",
                    faccessat(input->fd, "metadata", F_OK, 0) == 0 ? CTF_ADVICE
                                                                   : "name a trace inside it");
    if (isatty(input->fd))
        return FAIL(error, "it is a terminal; pipe a trace in, or name a file");
    fcntl(input->fd, F_SETPIPE_SZ, HEAD_BYTES); /* if it is a pipe, the writer will wait less */
    input->size = S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0
                      ? (uint64_t)status.st_size
                      : 0;
    return unpack(input, error) &&
           (input->head.count > 0 ||
            FAIL(error, "it is empty; check that tracing was on, then save the trace again"));
}

bool input_is_perf_folder(const char *path)
{
    char magic[sizeof PERF_MAGIC] = "";
    struct buffer name = {0};
    struct stat status;
    buffer_printf(&name, "%s/" PERF_FOLDER_FILE, path);
    const int fd = stat(name.items, &status) == 0 && S_ISREG(status.st_mode)
                       ? open(name.items, O_RDONLY | O_CLOEXEC)
                       : -1;
    const bool found =
        fd >= 0 && read(fd, magic, sizeof magic - 1) > 0 && strcmp(magic, PERF_MAGIC) == 0;
    if (fd >= 0)
        close(fd);
    VEC_FREE(&name);
    return found;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return input_adopt(input, dup(STDIN_FILENO), error);
    const bool whole_folder = input_is_perf_folder(path);
    char *copy = mem_strdup(path);
    const int folder = open(whole_folder ? path : dirname(copy), O_PATH | O_CLOEXEC);
    free(copy);
    const bool done =
        input_adopt(input,
                    openat(whole_folder ? folder : AT_FDCWD, whole_folder ? PERF_FOLDER_FILE : path,
                           O_RDONLY | O_CLOEXEC),
                    error);
    if (!input->archive)
        input->folder = folder;
    else if (folder >= 0)
        close(folder);
    return done;
}

bool input_next_member(struct input *input)
{
    return input->archive && archive_format(input->archive) != ARCHIVE_FORMAT_RAW &&
           next_file(input) == ARCHIVE_OK && read_head(input, &(struct error){0});
}

char input_line_end(const struct input *input)
{
    return memchr(input->head.items, '\n', input->head.count) ? '\n' : '\r';
}

bool input_read(struct input *input, void *bytes, size_t room, size_t *got, struct error *error)
{
    *got = 0;
    if (input->position < input->head.count) {
        *got = MIN(room, input->head.count - input->position);
        memcpy(bytes, input->head.items + input->position, *got);
    }
    const bool ended = input->head.count < HEAD_BYTES;
    if (!ended && !fill(input, bytes, room, got, error))
        return false;
    input->position += *got;
    return true;
}

bool input_make_seekable(struct input *input, struct error *error)
{
    if (!input->archive)
        return true;
    struct spool copy = NO_SPOOL;
    char *bytes = mem_alloc(HEAD_BYTES, 1);
    bool done = true;
    for (size_t got = 1; done && got;)
        done = input_read(input, bytes, HEAD_BYTES, &got, error) &&
               spool_append(&copy, bytes, got, error);
    free(bytes);
    archive_read_free(input->archive);
    close(input->fd);
    *input = (struct input){.fd = copy.fd,
                            .folder = input->folder,
                            .size = input->position,
                            .cut = input->cut,
                            .head = input->head};
    return done;
}

bool input_check_readable(const struct input *input, struct error *error)
{
    char bytes[BLOCK_BYTES];
    ssize_t count = 0;
    for (off_t at = 0; input->size && (count = pread(input->fd, bytes, sizeof bytes, at)) > 0;)
        at += count;
    return count >= 0 || FAIL(error, "cannot read it: %s", strerror(errno));
}

void input_close(struct input *input)
{
    if (input->archive)
        archive_read_free(input->archive);
    if (input->fd >= 0)
        close(input->fd);
    if (input->folder >= 0)
        close(input->folder);
    VEC_FREE(&input->head);
}
