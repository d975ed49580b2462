/* Slices and stalls in plain English. Reports and the viewer say the same things the same way. */
#ifndef WW_PRESENT_WORDING_WORDS_H
#define WW_PRESENT_WORDING_WORDS_H

#include "base/buffer.h"
#include "explain/sites/sites.h"

/* What a command's main thread works on, such as "parser.cc"; "" if that makes no name for it. */
const char *words_subject(const struct analysis *analysis, thread_id thread);
/* The thread's name, with what it works on. If others share that, its tid follows, and the viewer
 * gives its role in place of the name. */
struct label words_thread(const struct analysis *analysis, thread_id thread);
/* That of its main thread. */
struct label words_process(const struct analysis *analysis, process_id process);
/* "worker-*", or the one name that all the family has. */
struct label words_family(const struct analysis *analysis, thread_id thread);
/* For a table that has the tid beside it: its name, or in the viewer its role if it has one. */
const char *words_plain_name(const struct analysis *analysis, thread_id thread);
/* For all the threads that were at the party's place. Those have one role, if the place is known.
 */
struct label words_party(const struct analysis *analysis, struct party party);
/* For all the threads that are like this one: their role, or else their family. */
struct label words_role(const struct analysis *analysis, thread_id thread);
/* A thread, or else "(timer)". */
struct label words_waker(const struct analysis *analysis, thread_id waker,
                         enum wake_source ended_by);
/* The address of a service or a peer. */
const char *words_endpoint(const struct analysis *analysis, endpoint_id endpoint);
/* The process's arguments, or "". */
const char *words_command(const struct analysis *analysis, process_id process);
/* The shortest that tells the object from all others: "cache_lock", or for one that is known only
 * by a place in the code, its kind and its id in the store: "mutex#7". */
struct label words_handle(const struct analysis *analysis, object_id object);
/* Its whole name, which in the viewer begins with its handle: "mutex#7 in flush (log.c:40)". */
const char *words_object_name(const struct analysis *analysis, object_id object);
/* "for mutex 0x601040", "in poll", "to join beta" */
void words_add_object(struct buffer *out, const struct analysis *analysis, object_id object);
/* "for an answer from 127.0.0.1:80" */
void words_add_reason(struct buffer *out, struct wait_reason reason);
/* The words of words_add_object. */
struct label words_object(const struct analysis *analysis, object_id object);
/* The name of a wait's lock. One that a program builds from a poll or a pipe goes by its place. */
struct label words_lock(const struct analysis *analysis, const struct slice *wait);
/* What a wait of `thread` is for, by its reason if it has one, and else by its object. */
struct label words_wait(const struct analysis *analysis, thread_id thread,
                        const struct slice *wait);
/* What ended a wait: "released by saver (inferred)", "timed out" */
struct label words_ending(const struct analysis *analysis, const struct slice *wait);
/* What a thread does in a slice of its own track: "waits 202.8 ms for mutex 0x601040" */
struct label words_state(const struct analysis *analysis, const struct slice *slice);
/* What a thread does in a step of the path: "runs, holding mutex 0x601040" */
struct label words_step(const struct analysis *analysis, const struct slice *step);
/* Without the thread: "waited for mutex 0x601040" */
struct label words_stall(const struct analysis *analysis, const struct stall *stall);
/* With it, and the length: "collector waited 202.8 ms for mutex 0x601040" */
struct label words_stall_sentence(const struct analysis *analysis, const struct stall *stall);
/* The program's own innermost frame that is no wrapper, or "". */
struct label words_site(const struct analysis *analysis, stack_id stack);
/* That of a wait or a step. Where a thread waits for its clients tells nothing, so that is "" too.
 */
struct label words_site_of(const struct analysis *analysis, const struct slice *slice);
/* words_site after ", at ", to end a sentence. */
struct label words_at_site(const struct analysis *analysis, stack_id stack);

#endif
