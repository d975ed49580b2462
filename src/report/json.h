/* What the writers of JSON share. */
#ifndef WW_REPORT_JSON_H
#define WW_REPORT_JSON_H

#include <jansson.h>

/* Null for "". Broken UTF-8 is mended. */
json_t *report_json_string(const char *raw);

#endif
