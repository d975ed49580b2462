#include "record/jvm/jvm_objects.h"

#include <string.h>

/* What the JDK's own blockers are. Any other is a condition, unless it has an owner. */
static const struct blocker {
    const char *prefix; /* of its class */
    const char *name;
    enum object_kind kind;
} BLOCKERS[] = {
    {"java.util.concurrent.locks.ReentrantLock$", "a ReentrantLock", OBJECT_MUTEX},
    {"java.util.concurrent.locks.ReentrantReadWriteLock$", "a ReentrantReadWriteLock",
     OBJECT_RWLOCK},
    {"java.util.concurrent.locks.StampedLock", "a StampedLock", OBJECT_RWLOCK},
    {"java.util.concurrent.locks.AbstractQueued", "a Condition", OBJECT_CONDITION},
    {"java.util.concurrent.Semaphore$", "a Semaphore", OBJECT_SEMAPHORE},
};

struct label jvm_class_name(const char *signature)
{
    struct label name = label("%s", signature + (*signature == 'L'));
    name.text[strcspn(name.text, ";")] = '\0';
    for (char *slash = name.text; (slash = strchr(slash, '/'));)
        *slash = '.';
    return name;
}

static const char *without_package(const char *class)
{
    return strrchr(class, '.') ? strrchr(class, '.') + 1 : class;
}

static struct named_object object_named(struct names *names, uint64_t identity,
                                        enum object_kind kind, struct label name)
{
    return (struct named_object){(uint32_t)identity, names_intern(names, name.text), kind};
}

struct named_object jvm_object_of(struct names *names, const struct jvm_note *note,
                                  const char *text)
{
    const bool is_class = strncmp(text, "class ", strlen("class ")) == 0;
    const struct label class = jvm_class_name(is_class ? text + strlen("class ") : text);
    const struct label name = label("%s%s", without_package(class.text), is_class ? ".class" : "");
    if (note->wait == JVM_WAIT_MONITOR)
        return object_named(names, note->id, OBJECT_MUTEX, label("the monitor of %s", name.text));
    if (note->wait == JVM_WAIT_NOTIFY)
        return object_named(names, 0, OBJECT_CONDITION, label("%s.wait", name.text));
    if (note->wait != JVM_WAIT_PARK)
        return (struct named_object){.kind = note->wait == JVM_WAIT_SLEEP ? OBJECT_SLEEP
                                                                          : OBJECT_FUTEX};
    for (const struct blocker *known = BLOCKERS; known < BLOCKERS + COUNT_OF(BLOCKERS); known++)
        if (strncmp(class.text, known->prefix, strlen(known->prefix)) == 0)
            return object_named(names, note->id, known->kind, label("%s", known->name));
    return object_named(names, note->holder ? note->id : 0,
                        note->holder ? OBJECT_MUTEX : OBJECT_CONDITION,
                        *text ? label("a %s", name.text) : label("LockSupport.park"));
}
