/* Where raw traces are kept once imported: $XDG_CACHE_HOME/whywait, within a fixed size. */
#ifndef WW_INGEST_CACHE_H
#define WW_INGEST_CACHE_H

/* The name of the store for this file as it now is, which may not exist yet; the caller frees it.
 * NULL if it is no regular file, or there is no cache that can be written. */
char *cache_entry_for(const char *trace_path);
/* Marks the entry as just used, and evicts the longest unused while the cache is over its size. */
void cache_touch(const char *entry);

#endif
