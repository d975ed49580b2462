#include "importers/importer.h"

#include <string.h>

static const struct importer *const IMPORTERS[] = {&TEXT_IMPORTER};

static const struct {
    const char *magic;
    const char *advice;
} UNREADABLE[] = {
    {"PERFILE2", "it is a binary perf.data; try: perf script -i FILE | whywait -"},
    {"\x17\x08\x44tracing", "it is a binary trace.dat; try: trace-cmd report FILE | whywait -"},
    {"\x1f\x8b", "it is compressed with gzip; try: zcat FILE | whywait -"},
    {"\xfd\x37zXZ", "it is compressed with xz; try: xzcat FILE | whywait -"},
    {"\x28\xb5\x2f\xfd", "it is compressed with zstd; try: zstdcat FILE | whywait -"},
    {"BZh", "it is compressed with bzip2; try: bzcat FILE | whywait -"},
    {"PK\x03\x04", "it is a zip archive; try: unzip -p FILE | whywait -"},
    {"\xff\xfe", "it is UTF-16 text; try: iconv -f UTF-16 -t UTF-8 FILE | whywait -"},
    {"\xfe\xff", "it is UTF-16 text; try: iconv -f UTF-16 -t UTF-8 FILE | whywait -"},
    {"SQLite format 3", "it is a database; a store must be named as a file, not piped or imported"},
};

const struct importer *importer_for(const struct input *input, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(UNREADABLE); i++) {
        if (strncmp(input->head.items, UNREADABLE[i].magic, strlen(UNREADABLE[i].magic)) == 0) {
            error_format(error, "%s", UNREADABLE[i].advice);
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++)
        if (IMPORTERS[i]->recognise(input))
            return IMPORTERS[i];
    error_format(error, "not a trace that whywait recognises; give it the text of tracefs's "
                        "'trace' file or of 'perf script'");
    return NULL;
}
