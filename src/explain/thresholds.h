/* The thresholds that several steps share, each with its reason. Shares are percentages. A change
 * here changes answers, so it goes with a new ANALYSIS_VERSION. docs/findings.md gives the main
 * ones. */
#ifndef WW_EXPLAIN_THRESHOLDS_H
#define WW_EXPLAIN_THRESHOLDS_H

#include "base/nanos.h"

/* Jobs */

/* Up to this many requests, all early in a program's life, are its start-up and not its work. */
#define STARTUP_REQUESTS_MAX 8
#define STARTUP_SHARE 20
/* A job, or a wait, that takes this many times the median is a different thing from the usual. */
#define UNUSUAL_TIMES 10
/* Shorter waits are the ordinary cost of scheduling, and are never listed as stalls. */
#define STALL_MIN MILLISECOND
/* A thread gets from its wake-up to its read within this, if it has nothing else to do first. */
#define WAKE_TO_READ_MAX (200 * MICROSECOND)
/* A thread that goes back to the same wait within this has only looked at a signal or a timer. */
#define RESUME_MAX MILLISECOND
/* A join that is this share of the joiner's life only waits for a thread that was told to stop. */
#define BRIEF_JOIN_SHARE 5
/* One or two waits at a place say nothing about what the thread usually does there. */
#define HABIT_WAITS_MIN 3

/* Causes */

/* Jobs are all walked for this many steps, which take some hundredths of a second. After that each
 * job earns half a step for the typical ones and more for the slow ones, which are what findings
 * are mostly about. The walk then takes less time than the rest of the analysis. */
#define WALK_STEPS_FREE 131072
#define TYPICAL_STEPS_EACH_JOB 0.5
#define SLOW_STEPS_EACH_JOB 2
/* A long job is walked in stretches of about this many steps. To begin one is like walking so many
 * more for each thread, whose slices must be unpacked. */
#define STRETCH_STEPS 256
#define STRETCH_STEPS_EACH_THREAD 48
/* The stretches may take the free steps again, and one for every so many events of the trace. */
#define EVENTS_EACH_STRETCH_STEP 16
/* A part is a share of the time so far, since the whole is not yet known. Early parts are therefore
 * shorter, and in the end there are about this many times as many. */
#define STRETCHES_EACH_PART 4
/* Whatever it costs, a job or a stretch stands for no more than about this fraction of the time. */
#define SAMPLE_PARTS_MIN 64
/* This many causes are told apart by every object and stack, in about 20 MB. Later ones must earn
 * that, by having about one part in so many of the time so far. */
#define SUMS_FREE ((size_t)16384)
#define SUM_EARNED_BY_ONE_IN 1024
/* Running code is told apart into at most this many places; the rest is too diffuse to name. */
#define PLACES_MAX 6
/* A place is named on no fewer samples, since one or two can fall anywhere. */
#define PLACE_SAMPLES_MIN 3
/* A kind of overhead is told apart from the code that it is in, once it is this share of that. */
#define OVERHEAD_SHARE 25
#define PAGE_FAULT_SHARE 40
/* Lock calls are fought over if sleeping and waking cost this share of what the calls do. */
#define CONTENDED_SHARE 12
/* A trail is long enough to get past a few layers of locking, and short enough for one line. */
#define TRAIL_FRAMES 4

/* Findings */

/* A cause is large if it has this share of all jobs' time, or of the slow ones'. */
#define LARGE_SHARE 10
/* A lock with this share of a run keeps it from scaling, however short the run is. A Java monitor
 * and a mutex that is held across fsync both show as little on a few CPUs. */
#define LARGE_LOCK_SHARE 5
/* A healthy server's jobs lose less than this to a peer, a lock or another's time on a CPU. */
#define DELAY_MIN (5 * MILLISECOND)
/* A job that lost less than this fraction of the usual delay is not counted among the delayed. */
#define DELAY_FRACTION_MIN 4
/* Any machine has hiccups below this in all. In a short trace a quarter of it will do. */
#define HICCUP_MAX (100 * MILLISECOND)
/* Threads that fill the CPUs always queue for them a little, as those of pigz and make do. */
#define OWN_CPU_QUEUE_SHARE 25
/* With this share of its CPUs spent on its own work, a run has little to gain but from more. */
#define ALL_WORK_SHARE 75
/* With more of the jobs' time unknown, neither "nothing stands out" nor "harmless" is claimed. */
#define COMPLETE_UNKNOWN_SHARE 10
/* CPUs that are all busy for this share of the time are worth a word, finding or none. */
#define SATURATED_SHARE 90
/* Past this, the smaller findings only hide the larger. */
#define FINDINGS_MAX 12

/* Labels */

/* A wait for a lock that lasts this long, and to the end, is no ordinary contention. */
#define DEADLOCK_MIN (50 * MILLISECOND)
/* A holder that is preempted for this share of the waiting is what the waiters suffer from. */
#define INVERSION_SHARE 25
/* A lock that is waited for this share of the run looks guilty, so it is worth clearing. */
#define HARMLESS_WAIT_SHARE 20
/* Threads take turns at a hidden lock if each waits so often for the others, they do so this often
 * in all, and together they use fewer CPUs than this (in percent of one). */
#define TURNS_EACH_MIN 5
#define TURNS_IN_ALL_MIN 20
#define TURNS_CPU_MAX 150
/* Nor would they use over this many if they could: the holder's, and those of a thread that it has
 * woken and of one that has timed out. With more, it is the lack of CPUs that keeps them apart. */
#define TURNS_WANTED_CPU_MAX 300
/* A sleep up to this long is a nap, such as a loop takes; a longer one is a delay. */
#define NAP_MAX (10 * MILLISECOND)
/* A loop shows its habit in this many rounds. */
#define LOOP_ROUNDS_MIN 20
/* A round that runs for less than this only looked, and found nothing to do. */
#define EMPTY_ROUND_MAX (100 * MICROSECOND)
/* Polling that delays nobody matters if it keeps a CPU busy for this share of the time. */
#define POLLING_CPU_SHARE 3
/* A period is missed if one round takes this many times the median, and this much longer. */
#define LATE_TIMES 3
#define LATE_MIN (10 * MILLISECOND)
/* A straggler runs this percentage of its siblings' median, which noise does not reach. */
#define STRAGGLER_PERCENT 140
/* A thread that runs less than this fraction of the straggler's time has some other job. */
#define SIBLING_FRACTION_MIN 8
/* A run with this share on one thread cannot become even three times as fast. */
#define SERIAL_SHARE 30
#define SERIAL_MIN (20 * MILLISECOND)
/* A hand-over costs about this, as creating a thread costs about that. */
#define TINY_TASK (50 * MICROSECOND)
#define TINY_THREAD (300 * MICROSECOND)
/* Tiny tasks matter if the path is this share of the window, and handing over is that share. */
#define TINY_PATH_SHARE 50
#define TINY_HANDING_SHARE 15
/* Fewer hand-overs, or fewer tiny threads, cannot add up to much. */
#define TINY_TASKS_MIN 300
#define TINY_THREADS_MIN 100
/* Runtimes spin briefly before each sleep; this share of the samples is more than that. */
#define SPINNING_SHARE 12
/* A few wakes of nobody are races; so many mean that the others never sleep. */
#define EMPTY_WAKES_MIN 100

#endif
