/* Looks into Python's objects from outside: their classes, attributes and items.
 *
 * An object is its address, and 0 stands for none: for Python's None, for an attribute that is not
 * there, and for memory that is not what it should be. Every function takes 0 too, so that a path
 * can be followed with one check at its end. No code of the program runs, so a property is not an
 * attribute here. */
#ifndef WW_RECORD_PYTHON_OBJECTS_H
#define WW_RECORD_PYTHON_OBJECTS_H

#include "base/map.h"
#include "record/python/python_memory.h"

#define PYTHON_TYPE_NAME_BYTES 64

struct python_type {
    uint64_t address, base;
    char name[PYTHON_TYPE_NAME_BYTES]; /* "Lock" for a class, "_asyncio.Task" for a type in C */
    uint64_t flags, size;
    int64_t dict_offset;
    bool knows_attributes;
    struct map attributes; /* by the key of a name, to where instances keep it */
};

/* Zeroed but for `memory`, it is ready. Memory is reused, so its owner calls python_objects_forget
 * now and then, and at the end. */
struct python_objects {
    struct python_memory memory;
    VEC(struct python_type *) types;
    struct map type_by_address; /* counted from 1 */
    struct map key_by_text;     /* by a string's address */
};

/* Stands for a name, and is never 0. */
typedef uint32_t python_key;

python_key python_key_of(const char *name);
/* For a string that lasts, as the names of attributes and variables do. 0 if it is no string. */
python_key python_key_of_text(struct python_objects *objects, uint64_t text);

/* These two give NULL for none. The result is valid until python_objects_forget. */
const struct python_type *python_type_at(struct python_objects *objects, uint64_t type);
const struct python_type *python_type_of(struct python_objects *objects, uint64_t object);
/* Whether the name of the type, or of one that it derives from, matches one of the globs. */
bool python_type_is(struct python_objects *objects, const struct python_type *type,
                    const char *const *patterns);
bool python_is(struct python_objects *objects, uint64_t object, const char *const *patterns);

/* The word at that offset in an object of exactly that type. */
uint64_t python_member(struct python_objects *objects, uint64_t object, enum python_symbol type,
                       size_t offset);
/* The first of these attributes that the object has. The list ends with NULL. */
uint64_t python_any_attribute(struct python_objects *objects, uint64_t object,
                              const char *const *names);
uint64_t python_attribute(struct python_objects *objects, uint64_t object, const char *name);
/* Of a dict whose keys are strings. */
uint64_t python_dict_item(struct python_objects *objects, uint64_t dict, python_key key);
/* These two append the values of all those keys that are there. */
void python_attributes(struct python_objects *objects, uint64_t object, const python_key *keys,
                       size_t count, struct python_words *values);
void python_dict_items(struct python_objects *objects, uint64_t dict, const python_key *keys,
                       size_t count, struct python_words *values);
/* The dict of a module that has been imported. */
uint64_t python_module_dict(struct python_objects *objects, uint64_t modules, const char *name);
/* Appends the first items of a tuple, a list, a set or a deque, or the first values of a dict. */
void python_items(struct python_objects *objects, uint64_t container, size_t count_max,
                  struct python_words *items);
/* An int from 0 to 2^60; -1 if it is anything else. */
int64_t python_integer(struct python_objects *objects, uint64_t object);
/* What a cell holds, or the object itself if it is no cell. */
uint64_t python_uncell(struct python_objects *objects, uint64_t object);
/* The qualified name of the method, in the object's class or in one of its bases, that has this
 * name and this code. */
uint64_t python_method_name(struct python_objects *objects, uint64_t object, python_key name,
                            uint64_t code);

void python_objects_forget(struct python_objects *objects);

/* Offsets in objects of the interpreter's own types. */
enum python_member {
    PYTHON_METHOD_SELF = 24,
    PYTHON_FUNCTION_QUALIFIED_NAME = 40,
    PYTHON_FUNCTION_CLOSURE = 72,
    PYTHON_DICT_COUNT = 16,
    PYTHON_SET_MASK = 32,
    PYTHON_SET_TABLE = 40,
};

/* An entry of a set's table. One that was removed has a key, and this hash. */
#define PYTHON_REMOVED_HASH UINT64_MAX
struct python_set_entry {
    uint64_t key, hash;
};

#endif
