#include "analysis/wording/source.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"

#define SOURCE_MAX_BYTES (64 << 20)
#define TAB_STOP 4

/* A trace can name any path, and reading a device or a file of /proc can block or do harm. Nor may
 * a trace make root print a private file. */
static char *found_at(const char *folder, const char *tail)
{
    struct buffer path = {0};
    struct stat status;
    buffer_printf(&path, "%s%s%s", folder, *folder ? "/" : "", tail);
    const bool plain = stat(path.items, &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_size > 0 && status.st_size < SOURCE_MAX_BYTES &&
                       (*folder || geteuid() != 0 || status.st_mode & S_IROTH);
    char *whole = plain ? realpath(path.items, NULL) : NULL;
    VEC_FREE(&path);
    return whole;
}

static char *find(const char *folder, const char *file)
{
    for (const char *tail = file; folder && tail; tail = strchr(tail + 1, '/')) {
        char *path = strstr(tail, "../") ? NULL : found_at(folder, tail);
        if (path)
            return path;
    }
    return found_at("", file);
}

static struct label expanded(const char *line)
{
    struct label text = {0};
    for (size_t used = 0; *line && !strchr("\r\n", *line) && used + TAB_STOP < sizeof text.text;
         line++)
        do
            text.text[used++] = *line == '\t' ? ' ' : *line;
        while (*line == '\t' && used % TAB_STOP);
    return text;
}

void source_read(const struct analysis *analysis, stack_id stack, uint32_t around,
                 struct excerpt *excerpt)
{
    const struct frame *frame = stack ? stacks_frame(&analysis->trace->stacks, stack) : NULL;
    *excerpt = (struct excerpt){0};
    if (!frame || !frame->file || !frame->line)
        return;
    excerpt->path = find(analysis->source_folder, names_text(&analysis->trace->names, frame->file));
    excerpt->first = frame->line > around ? frame->line - around : 1;
    FILE *file = excerpt->path ? fopen(excerpt->path, "re") : NULL;
    char *line = NULL;
    size_t room = 0;
    for (uint64_t number = 1;
         file && number <= (uint64_t)frame->line + around && getline(&line, &room, file) >= 0;
         number++)
        if (number >= excerpt->first)
            VEC_PUSH(&excerpt->lines, expanded(line));
    free(line);
    if (file)
        fclose(file);
    if (excerpt->first + excerpt->lines.count <= frame->line) /* it is some other file */
        source_free(excerpt);
}

void source_free(struct excerpt *excerpt)
{
    free(excerpt->path);
    VEC_FREE(&excerpt->lines);
    excerpt->path = NULL;
}
