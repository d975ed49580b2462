/* Where the libraries are that whywait loads into other programs. */
#ifndef WW_RECORD_LIBRARIES_H
#define WW_RECORD_LIBRARIES_H

/* The path of one, to be freed; or NULL. It lies beside the program in a build folder, and in
 * ../lib/whywait once installed. */
char *libraries_find(const char *name);

#endif
