/* What the reading of a text trace has learnt so far, which the decoders of tracepoints add to. */
#ifndef WW_IMPORTERS_PAYLOAD_PARSER_H
#define WW_IMPORTERS_PAYLOAD_PARSER_H

#include "importers/kernel.h"

struct payload_parser {
    struct names *names;
    struct call_namer calls;
    struct abi_votes *votes; /* NULL once the dialect is learnt */
    bool shifted_states;
    bool untimed_samples;
    bool thins_switches;  /* a switch's line says so, by its period or its event's terms */
    bool traces_switches; /* so a thread ends at its last switch, and not at perf's record of its
                             exit */
};

#endif
