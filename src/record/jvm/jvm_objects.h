/* Names for the classes and the objects in the agent's notes. */
#ifndef WW_RECORD_JVM_OBJECTS_H
#define WW_RECORD_JVM_OBJECTS_H

#include "model/event.h"
#include "record/jvm/agent/ring.h"

/* "Lcom/shop/Cart;" is com.shop.Cart. */
struct label jvm_class_name(const char *signature);
/* What the note's wait is for; `text` is the note's. Futures and the like are made for one use, so
 * those of a class are one object. */
struct named_object jvm_object_of(struct names *names, const struct jvm_note *note,
                                  const char *text);

#endif
