/* What the stores of a recording are called, and whose they are. */
#ifndef WW_CLI_STORE_NAMES_H
#define WW_CLI_STORE_NAMES_H

#include "cli/options.h"
#include "ingest/saving.h"

/* From -o, or else the name of the command or of process `pid`. The caller frees it. */
char *store_names_stem(const struct options *options, int32_t pid);
/* Under sudo they are the invoking user's. */
void store_names_choose_owner(struct recording *recording);

#endif
