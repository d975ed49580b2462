/* Names a request by its SQL, less the literals, the comments and what makes it long:
 *
 *     select a, b from t_2024 where id in (1, 2) and c = 'x'
 *     select a, b from t_? where id in (?) and c = ? */
#ifndef WW_RECORD_NAMES_SQL_H
#define WW_RECORD_NAMES_SQL_H

#include "record/names/protocol.h"
#include "record/names/sql_tokens.h"

/* False, and adds nothing, unless the text begins as a statement does. */
bool sql_add_name(struct name_text *name, struct sql_reader reader);
/* Whether a table's or a statement's name is only words, with no number or hash in it. */
bool sql_is_plain_name(struct word name);

#endif
