/* The timelines of two runs, side by side and to one scale. */
#ifndef WW_UI_CHARTS_RUN_PAIR_H
#define WW_UI_CHARTS_RUN_PAIR_H

#include "present/pages/beside.h"
#include "ui/draw.h"

/* Each has its concurrency, and as many of the threads that ran most as fit. */
void run_pair_draw(const struct run_pair *pair, struct area area);

#endif
