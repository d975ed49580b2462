#include "record/python/python_objects.h"

#include "model/runtimes/patterns.h"

/* These bound the work on memory that is not what it seems. */
#define BASES_MAX 16
#define SLOTS_MAX 96
#define DICT_ENTRIES_MAX 16384
#define SET_ENTRIES_MAX 4096
#define TYPES_MAX 4096

enum {
    TYPE_NAME = 24,
    TYPE_FLAGS = 168,
    TYPE_MEMBERS = 240,
    TYPE_BASE = 256,
    TYPE_DICT = 264,
    TYPE_DICT_OFFSET = 288,
    TYPE_ORDER_OF_BASES = 344,
    TYPE_BYTES = 296,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    MODULE_DICT = 16,
    FUNCTION_CODE = 48,
    CELL_CONTENT = 16,
    LIST_ITEMS = 24,
    INT_DIGITS = 24,
    DEQUE_FIRST_BLOCK = 24,
    DEQUE_FIRST_INDEX = 40,
    DEQUE_BLOCK_ITEMS = 64,
    HEAD_BYTES = 48, /* has all of the above that are an instance's, but for a function's */
};

enum type_flag {
    HAS_INLINE_VALUES = 1 << 2, /* from 3.13 */
    HAS_MANAGED_DICT = 1 << 4,  /* from 3.11 */
    IS_CLASS = 1 << 9,
    IS_READY = 1 << 12,
};

/* In `attributes`, this marks an index among the values. Without it, it is a slot's offset. */
#define AMONG_VALUES (UINT32_C(1) << 31)

static uint64_t unless_none(const struct python_objects *objects, uint64_t object)
{
    return object == objects->memory.layout.addresses[PYTHON_NONE] ? 0 : object;
}

python_key python_key_of(const char *name)
{
    return (python_key)map_hash(name, strlen(name)) | 1;
}

python_key python_key_of_text(struct python_objects *objects, uint64_t text)
{
    python_key key = map_get(&objects->key_by_text, 0, text);
    struct buffer name = {0};
    if (!key && python_read_text(&objects->memory, text, &name)) {
        key = python_key_of(buffer_text(&name));
        map_put(&objects->key_by_text, 0, text, key);
    }
    VEC_FREE(&name);
    return key;
}

static struct python_type *find_type(struct python_objects *objects, uint64_t address)
{
    const uint32_t number = map_get(&objects->type_by_address, 0, address);
    if (number)
        return objects->types.items[number - 1];
    uint8_t bytes[TYPE_BYTES];
    if (objects->types.count >= TYPES_MAX ||
        !python_read(&objects->memory, address, bytes, sizeof bytes))
        return NULL;
    struct python_type type = {.address = address,
                               .base = python_word_at(bytes, TYPE_BASE),
                               .flags = python_word_at(bytes, TYPE_FLAGS),
                               .size = python_word_at(bytes, PYTHON_TYPE_SIZE),
                               .dict_offset = (int64_t)python_word_at(bytes, TYPE_DICT_OFFSET)};
    const bool seems_a_type = type.flags & IS_READY && type.flags <= UINT32_MAX;
    if (!seems_a_type || !python_read_some(&objects->memory, python_word_at(bytes, TYPE_NAME),
                                           type.name, sizeof type.name - 1))
        return NULL;
    struct python_type *kept = mem_alloc(1, sizeof *kept);
    *kept = type;
    VEC_PUSH(&objects->types, kept);
    map_put(&objects->type_by_address, 0, address, (uint32_t)objects->types.count);
    return kept;
}

const struct python_type *python_type_at(struct python_objects *objects, uint64_t type)
{
    return find_type(objects, type);
}

static struct python_type *find_type_of(struct python_objects *objects, uint64_t object)
{
    return object
               ? find_type(objects, python_read_word(&objects->memory, object + PYTHON_OBJECT_TYPE))
               : NULL;
}

const struct python_type *python_type_of(struct python_objects *objects, uint64_t object)
{
    return find_type_of(objects, object);
}

bool python_type_is(struct python_objects *objects, const struct python_type *type,
                    const char *const *patterns)
{
    for (int depth = 0; type && depth < BASES_MAX; depth++) {
        if (runtime_matches_any(patterns, type->name))
            return true;
        type = find_type(objects, type->base);
    }
    return false;
}

bool python_is(struct python_objects *objects, uint64_t object, const char *const *patterns)
{
    return python_type_is(objects, find_type_of(objects, object), patterns);
}

uint64_t python_member(struct python_objects *objects, uint64_t object, enum python_symbol type,
                       size_t offset)
{
    uint8_t bytes[PYTHON_FUNCTION_CLOSURE + sizeof(uint64_t)];
    const size_t size = offset + sizeof(uint64_t);
    if (size > sizeof bytes || !python_read(&objects->memory, object, bytes, size) ||
        !python_head_is(&objects->memory, bytes, type))
        return 0;
    return unless_none(objects, python_word_at(bytes, offset));
}

/* A dict's entries, in the order in which they were added. Each ends with its key and its value. */
struct entries {
    struct python_words words;
    size_t count, words_each;
};

/* Before the entries lies a hash table of indexes, which is of no use without the key's hash. */
static struct entries read_entries(struct python_objects *objects, uint64_t keys)
{
    enum {
        OLD_SIZE = 8,
        OLD_COUNT = 32,
        OLD_INDEXES = 40
    };
    enum {
        INDEX_BYTES_LOG = 9,
        KIND = 10,
        COUNT = 24,
        INDEXES = 32
    };
    struct entries entries = {.words_each = 3};
    uint8_t head[OLD_INDEXES];
    if (!python_read(&objects->memory, keys, head, sizeof head))
        return entries;
    uint64_t first = 0;
    uint64_t count = 0;
    if (objects->memory.layout.offsets.minor == 10) {
        const uint64_t size = python_word_at(head, OLD_SIZE);
        first = OLD_INDEXES + size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
        count = python_word_at(head, OLD_COUNT);
    } else {
        first = INDEXES + (UINT64_C(1) << head[INDEX_BYTES_LOG] % 64);
        count = python_word_at(head, COUNT);
        entries.words_each = head[KIND] ? 2 : 3; /* Strings keep their hashes themselves. */
    }
    if (count <= DICT_ENTRIES_MAX && python_read_words(&objects->memory, keys + first,
                                                       count * entries.words_each, &entries.words))
        entries.count = count;
    return entries;
}

static const uint64_t *key_and_value(const struct entries *entries, size_t index)
{
    return &entries->words.items[(index + 1) * entries->words_each - 2];
}

/* Instances share their class's keys, and each has only an array of values. */
static uint64_t shared_value(struct python_objects *objects, uint64_t values, size_t index)
{
    if (objects->memory.layout.offsets.minor < 13)
        return python_read_word(&objects->memory, values + index * sizeof(uint64_t));
    /* The array now follows a word whose first byte is its length. */
    uint8_t array[(SLOTS_MAX + 1) * sizeof(uint64_t)];
    const size_t place = (index + 1) * sizeof(uint64_t);
    const bool is_read =
        index < SLOTS_MAX && python_read(&objects->memory, values, array, place + sizeof(uint64_t));
    return is_read && index < array[0] ? python_word_at(array, place) : 0;
}

/* A search for the values of some names, in a dict or among an object's attributes. */
struct lookup {
    const python_key *keys;
    size_t key_count;
    struct python_words *all; /* takes every value; or NULL, if only the first is wanted */
    uint64_t first;
};

static bool is_done(const struct lookup *lookup)
{
    return lookup->first && !lookup->all;
}

static void take_value(struct python_objects *objects, struct lookup *lookup, uint64_t value)
{
    value = unless_none(objects, value);
    lookup->first = lookup->first ? lookup->first : value;
    if (value && lookup->all)
        VEC_PUSH(lookup->all, value);
}

static void look_in_dict(struct python_objects *objects, uint64_t dict, struct lookup *lookup)
{
    uint8_t head[HEAD_BYTES];
    if (!python_read(&objects->memory, dict, head, sizeof head) ||
        !python_head_is(&objects->memory, head, PYTHON_DICT_TYPE))
        return;
    const uint64_t values = python_word_at(head, DICT_VALUES);
    struct entries entries = read_entries(objects, python_word_at(head, DICT_KEYS));
    for (size_t k = 0; k < lookup->key_count && !is_done(lookup); k++) {
        for (size_t i = 0; i < entries.count && lookup->keys[k]; i++) {
            const uint64_t *entry = key_and_value(&entries, i);
            if (python_key_of_text(objects, entry[0]) == lookup->keys[k]) {
                take_value(objects, lookup, values ? shared_value(objects, values, i) : entry[1]);
                break;
            }
        }
    }
    VEC_FREE(&entries.words);
}

uint64_t python_dict_item(struct python_objects *objects, uint64_t dict, python_key key)
{
    struct lookup lookup = {&key, .key_count = 1};
    look_in_dict(objects, dict, &lookup);
    return lookup.first;
}

void python_dict_items(struct python_objects *objects, uint64_t dict, const python_key *keys,
                       size_t count, struct python_words *values)
{
    look_in_dict(objects, dict, &(struct lookup){keys, count, .all = values});
}

uint64_t python_module_dict(struct python_objects *objects, uint64_t modules, const char *name)
{
    return python_member(objects, python_dict_item(objects, modules, python_key_of(name)),
                         PYTHON_MODULE_TYPE, MODULE_DICT);
}

/* A class's __slots__ are its table of members, which ends with one that has no name. */
static void learn_slots(struct python_objects *objects, uint64_t owner, struct map *attributes)
{
    enum {
        HOLDS_AN_OBJECT = 16
    };
    struct {
        uint64_t name;
        int32_t kind;
        uint64_t offset, flags, description;
    } members[SLOTS_MAX];
    python_read_some(&objects->memory, python_read_word(&objects->memory, owner + TYPE_MEMBERS),
                     members, sizeof members);
    for (size_t i = 0; i < SLOTS_MAX && members[i].name; i++) {
        char name[PYTHON_TYPE_NAME_BYTES] = "";
        const bool is_slot = members[i].kind == HOLDS_AN_OBJECT && members[i].offset &&
                             members[i].offset < AMONG_VALUES;
        if (is_slot && python_read_some(&objects->memory, members[i].name, name, sizeof name - 1))
            map_put(attributes, 0, python_key_of(name), (uint32_t)members[i].offset);
    }
}

static void learn_attributes(struct python_objects *objects, struct python_type *type)
{
    type->knows_attributes = true;
    if (type->flags & HAS_MANAGED_DICT) {
        const uint64_t keys = python_read_word(
            &objects->memory, type->address + objects->memory.layout.offsets.type_shared_keys);
        struct entries entries = read_entries(objects, keys);
        for (uint32_t i = 0; i < MIN(entries.count, SLOTS_MAX); i++)
            map_put(&type->attributes, 0, python_key_of_text(objects, *key_and_value(&entries, i)),
                    i | AMONG_VALUES);
        VEC_FREE(&entries.words);
    }
    const struct python_type *owner = type;
    for (int depth = 0; owner && owner->flags & IS_CLASS && depth < BASES_MAX; depth++) {
        learn_slots(objects, owner->address, &type->attributes);
        owner = find_type(objects, owner->base);
    }
}

/* An instance keeps what is not in slots in one of these. */
struct storage {
    uint64_t values, dict;
};

/* A managed dict is found from two words that lie before the collector's links. */
static struct storage storage_of(struct python_objects *objects, uint64_t object,
                                 const struct python_type *type)
{
    enum {
        WORDS_BEFORE = 4,
        VALUES_ARE_VALID = 0xff000000
    };
    const struct python_memory *memory = &objects->memory;
    const uint16_t minor = memory->layout.offsets.minor;
    if (!(type->flags & HAS_MANAGED_DICT))
        return (struct storage){.dict = type->dict_offset > 0
                                            ? python_read_word(memory, object + type->dict_offset)
                                            : 0};
    if (minor >= 13 && type->flags & HAS_INLINE_VALUES &&
        python_read_word(memory, object + type->size) & (uint32_t)VALUES_ARE_VALID)
        return (struct storage){.values = object + type->size};
    uint64_t before[2];
    if (!python_read(memory, object - WORDS_BEFORE * sizeof(uint64_t), before, sizeof before))
        return (struct storage){0};
    if (minor == 12 && before[1] & 1)
        return (struct storage){.values = before[1] + 1};
    return (struct storage){minor == 11 ? before[0] : 0, before[1]};
}

static void look_in_object(struct python_objects *objects, uint64_t object, struct lookup *lookup)
{
    struct python_type *type = find_type_of(objects, object);
    if (!type)
        return;
    if (!type->knows_attributes)
        learn_attributes(objects, type);
    for (size_t i = 0; i < lookup->key_count && !is_done(lookup); i++) {
        const uint32_t place = map_get(&type->attributes, 0, lookup->keys[i]);
        if (place && !(place & AMONG_VALUES))
            take_value(objects, lookup, python_read_word(&objects->memory, object + place));
    }
    if (is_done(lookup))
        return;
    const struct storage storage = storage_of(objects, object, type);
    if (!storage.values)
        look_in_dict(objects, storage.dict, lookup);
    for (size_t i = 0; storage.values && i < lookup->key_count && !is_done(lookup); i++) {
        const uint32_t place = map_get(&type->attributes, 0, lookup->keys[i]);
        if (place & AMONG_VALUES)
            take_value(objects, lookup,
                       shared_value(objects, storage.values, place - AMONG_VALUES));
    }
}

uint64_t python_any_attribute(struct python_objects *objects, uint64_t object,
                              const char *const *names)
{
    enum {
        NAMES_MAX = 16
    };
    python_key keys[NAMES_MAX];
    struct lookup lookup = {.keys = keys};
    for (; lookup.key_count < NAMES_MAX && *names; names++)
        keys[lookup.key_count++] = python_key_of(*names);
    look_in_object(objects, object, &lookup);
    return lookup.first;
}

uint64_t python_attribute(struct python_objects *objects, uint64_t object, const char *name)
{
    return python_any_attribute(objects, object, PATTERNS(name));
}

void python_attributes(struct python_objects *objects, uint64_t object, const python_key *keys,
                       size_t count, struct python_words *values)
{
    look_in_object(objects, object, &(struct lookup){keys, count, .all = values});
}

static void read_dict(struct python_objects *objects, const uint8_t *head, size_t count_max,
                      struct python_words *items)
{
    struct entries entries = read_entries(objects, python_word_at(head, DICT_KEYS));
    for (size_t i = 0; i < entries.count && count_max; i++) {
        if (key_and_value(&entries, i)[1]) {
            VEC_PUSH(items, key_and_value(&entries, i)[1]);
            count_max--;
        }
    }
    VEC_FREE(&entries.words);
}

static void read_set(struct python_objects *objects, const uint8_t *head, size_t count_max,
                     struct python_words *items)
{
    const size_t size = MIN(python_word_at(head, PYTHON_SET_MASK), SET_ENTRIES_MAX - 1) + 1;
    struct python_set_entry *table = mem_alloc(size, sizeof *table);
    if (python_read(&objects->memory, python_word_at(head, PYTHON_SET_TABLE), table,
                    size * sizeof *table)) {
        for (size_t i = 0; i < size && count_max; i++) {
            if (table[i].key && table[i].hash != PYTHON_REMOVED_HASH) {
                VEC_PUSH(items, table[i].key);
                count_max--;
            }
        }
    }
    free(table);
}

/* Only its first block is read. A block begins with a link to the one before. */
static void read_deque(struct python_objects *objects, const uint8_t *head, size_t count,
                       struct python_words *items)
{
    const uint64_t first = python_word_at(head, DEQUE_FIRST_INDEX);
    if (first < DEQUE_BLOCK_ITEMS)
        python_read_words(&objects->memory,
                          python_word_at(head, DEQUE_FIRST_BLOCK) + (first + 1) * sizeof(uint64_t),
                          MIN(count, DEQUE_BLOCK_ITEMS - first), items);
}

void python_items(struct python_objects *objects, uint64_t container, size_t count_max,
                  struct python_words *items)
{
    const struct python_memory *memory = &objects->memory;
    uint8_t head[HEAD_BYTES];
    if (!python_read_some(memory, container, head, sizeof head))
        return;
    const size_t count = MIN(python_word_at(head, PYTHON_OBJECT_LENGTH), count_max);
    if (python_head_is(memory, head, PYTHON_TUPLE_TYPE))
        python_read_words(memory, container + memory->layout.offsets.tuple_items, count, items);
    else if (python_head_is(memory, head, PYTHON_LIST_TYPE))
        python_read_words(memory, python_word_at(head, LIST_ITEMS), count, items);
    else if (python_head_is(memory, head, PYTHON_SET_TYPE))
        read_set(objects, head, count_max, items);
    else if (python_head_is(memory, head, PYTHON_DICT_TYPE))
        read_dict(objects, head, count_max, items);
    else if (python_type_is(objects, find_type(objects, python_word_at(head, PYTHON_OBJECT_TYPE)),
                            PATTERNS("collections.deque")))
        read_deque(objects, head, count, items);
}

int64_t python_integer(struct python_objects *objects, uint64_t object)
{
    enum {
        DIGIT_BITS = 30,
        SIGN_BITS = 3,
        NEGATIVE = 2
    };
    uint8_t bytes[INT_DIGITS + 2 * sizeof(uint32_t)];
    if (!python_read_some(&objects->memory, object, bytes, sizeof bytes) ||
        !python_head_is(&objects->memory, bytes, PYTHON_INT_TYPE))
        return -1;
    uint64_t count = python_word_at(bytes, PYTHON_OBJECT_LENGTH);
    /* The sign has moved from the count of digits to its lowest bits. */
    if (objects->memory.layout.offsets.minor >= 12)
        count = count & NEGATIVE ? UINT64_MAX : count >> SIGN_BITS;
    uint32_t digits[2] = {0};
    if (count > COUNT_OF(digits))
        return -1;
    memcpy(digits, bytes + INT_DIGITS, count * sizeof *digits);
    return (int64_t)digits[1] << DIGIT_BITS | digits[0];
}

uint64_t python_uncell(struct python_objects *objects, uint64_t object)
{
    uint8_t head[CELL_CONTENT + sizeof(uint64_t)];
    if (!python_read_some(&objects->memory, object, head, sizeof head))
        return 0;
    const bool is_cell = python_head_is(&objects->memory, head, PYTHON_CELL_TYPE);
    return unless_none(objects, is_cell ? python_word_at(head, CELL_CONTENT) : object);
}

uint64_t python_method_name(struct python_objects *objects, uint64_t object, python_key name,
                            uint64_t code)
{
    const struct python_type *type = find_type_of(objects, object);
    if (!type || !(type->flags & IS_CLASS))
        return 0;
    struct python_words classes = {0};
    python_items(objects, python_read_word(&objects->memory, type->address + TYPE_ORDER_OF_BASES),
                 BASES_MAX, &classes);
    uint64_t found = 0;
    for (size_t i = 0; i < classes.count && !found; i++) {
        const uint64_t dict = python_read_word(&objects->memory, classes.items[i] + TYPE_DICT);
        const uint64_t function = python_dict_item(objects, dict, name);
        if (python_member(objects, function, PYTHON_FUNCTION_TYPE, FUNCTION_CODE) == code)
            found = python_member(objects, function, PYTHON_FUNCTION_TYPE,
                                  PYTHON_FUNCTION_QUALIFIED_NAME);
    }
    VEC_FREE(&classes);
    return found;
}

void python_objects_forget(struct python_objects *objects)
{
    VEC_EACH (type, &objects->types) {
        map_free(&(*type)->attributes);
        free(*type);
    }
    VEC_FREE(&objects->types);
    map_free(&objects->type_by_address);
    map_free(&objects->key_by_text);
}
