/* An event's name and fields, in every spelling that the kernel, trace-cmd and perf print. */
#ifndef WW_IMPORTERS_TEXT_PAYLOAD_H
#define WW_IMPORTERS_TEXT_PAYLOAD_H

#include "importers/payload_parser.h"
#include "importers/text/prefix.h"
#include "importers/tracepoints/table.h"

/* Fills the event's kind and fields from [prefix->rest, end). */
enum verdict payload_parse(struct payload_parser *parser, const struct prefix *prefix,
                           const char *end, struct event *event);
/* For payload_parse: an event whose name began with "sys_", which `at` has passed. */
enum verdict payload_parse_call(struct payload_parser *parser, const char *at, struct event *event);

#endif
