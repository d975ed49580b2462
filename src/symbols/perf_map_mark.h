#ifndef WW_SYMBOLS_PERF_MAP_MARK_H
#define WW_SYMBOLS_PERF_MAP_MARK_H

#include <sys/stat.h>

/* The preload library sets this bit, which means nothing on a file, in the mode of a perf map that
 * the program would not have written alone. The recorder removes such maps, and no others. */
#define PERF_MAP_MARK S_ISVTX

#endif
