/* The tables of the diagnosis. They are derived, and go with those of db/results.c. */
#ifndef WW_DB_DIAGNOSIS_H
#define WW_DB_DIAGNOSIS_H

#include "db/store.h"
#include "model/diagnosis.h"

/* The words of each finding and of each cause. They are kept for readers of SQL, and whywait never
 * reads them back. */
struct diagnosis_texts {
    char **findings, **causes;
};

void store_save_diagnosis(struct store *store, const struct diagnosis *diagnosis,
                          struct diagnosis_texts texts);
void store_load_diagnosis(struct store *store, struct diagnosis *diagnosis);
void store_save_sites(struct store *store, const struct wait_sites *sites);
void store_load_sites(struct store *store, struct wait_sites *sites);
void store_save_set_aside(struct store *store, const struct set_aside_connections *connections);
void store_load_set_aside(struct store *store, struct set_aside_connections *connections);

#endif
