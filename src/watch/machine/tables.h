/* The two lists with which `top` begins. Each lasts for as long as its rows. */
#ifndef WW_WATCH_MACHINE_TABLES_H
#define WW_WATCH_MACHINE_TABLES_H

#include "present/tables/table.h"
#include "watch/machine/ranking.h"

struct table service_table(const struct service_row *rows, size_t count);
struct table process_table(const struct process_wait *rows, size_t count);

#endif
