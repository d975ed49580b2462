/* HotSpot, and the classes of the JDK. It parks a thread on a condition of the thread's own
 * whatever that waits for, so only the frames tell a monitor from a sleep. */
#include <string.h>

#include "model/runtimes/generated.h"
#include "model/runtimes/runtimes.h"

#define IDLE(function)                                                                             \
    {                                                                                              \
        (function), .reason = REASON_HOUSEKEEPING                                                  \
    }
#define OWN_THREAD(function)                                                                       \
    {                                                                                              \
        (function), .reason = REASON_HOUSEKEEPING, .is_own_thread = true                           \
    }
#define COLLECTING(function)                                                                       \
    {                                                                                              \
        (function), .reason = REASON_COLLECTOR, .subject = "the JVM"                               \
    }

static const struct frame_rule RULES[] = {
    {"ObjectMonitor::[Ee]nter*", .futex_kind = OBJECT_MUTEX, .object = "a Java monitor"},
    {"ObjectMonitor::[Rr]eenter*", .futex_kind = OBJECT_MUTEX, .object = "a Java monitor"},
    {"ObjectMonitor::wait", .futex_kind = OBJECT_CONDITION, .object = "Object.wait"},
    {"Unsafe_Park", .futex_kind = OBJECT_CONDITION, .object = "LockSupport.park"},
    {"JVM_Sleep*", .futex_kind = OBJECT_SLEEP, .object = "Thread.sleep"},
    /* Not every safepoint is a collection. It is a lock that the JVM takes from all the threads, so
     * the walk follows its holder, and the rows below then tell what that was doing. */
    {"SafepointSynchronize::block", .futex_kind = OBJECT_RWLOCK, .object = "a JVM safepoint"},
    {"VMThread::execute", .futex_kind = OBJECT_CONDITION, .object = "an operation of the JVM"},

    COLLECTING("VM_*Collect*::doit"),
    COLLECTING("VM_G1*::doit"),
    COLLECTING("VM_ParallelGC*::doit"),
    COLLECTING("VM_Shenandoah*::doit"),
    COLLECTING("VM_ZOperation::doit"),
    COLLECTING("G1*Task::work"),
    COLLECTING("ZPageAllocator::*_stall"),
    COLLECTING("Shenandoah*::handle_alloc_failure"),

    OWN_THREAD("VMThread::wait_for_operation"),
    OWN_THREAD("GangWorker::*"),
    OWN_THREAD("WorkerThread::run"),
    OWN_THREAD("GCTaskThread::run"),
    OWN_THREAD("ConcurrentGCThread::run"),
    OWN_THREAD("WatcherThread::*"),
    OWN_THREAD("CompileBroker::compiler_thread_loop"),
    OWN_THREAD("NMethodSweeper::sweeper_loop"),
    OWN_THREAD("JvmtiAgentThread::*"),
    OWN_THREAD("whywait_watch"),
    OWN_THREAD("JVM_TakeVirtualThreadListToUnblock"),
    OWN_THREAD("sun.nio.ch.Poller.poll*Loop"),
    OWN_THREAD("sun.nio.ch.Poller.updateLoop"),
    OWN_THREAD("java.util.concurrent.DelayScheduler.loop"),
    OWN_THREAD("AsyncLogWriter::run"),
    OWN_THREAD("JVM_WaitForReferencePendingList"),
    OWN_THREAD("*Thread::*thread_entry"),
    OWN_THREAD("signal_thread_entry"),
    OWN_THREAD("attach_listener_thread_entry"),
    OWN_THREAD("recorderthread_entry"),
    OWN_THREAD("java.lang.ref.Finalizer$FinalizerThread.run"),
    OWN_THREAD("jdk.internal.ref.CleanerImpl.run"),

    IDLE("java.util.concurrent.ThreadPoolExecutor.getTask"),
    IDLE("java.util.concurrent.ForkJoinPool.awaitWork"),
    IDLE("java.util.TimerThread.mainLoop"),
    {0},
};

static bool owns(const struct frame_text *frame)
{
    return strcmp(frame->module, JVM_STUBS_MODULE) == 0 ||
           (strcmp(frame->module, JAVA_MODULE) == 0 &&
            runtime_matches_any(PATTERNS("java.*", "jdk.*", "sun.*", "com.sun.net.httpserver.*"),
                                frame->function));
}

static const struct running_rule RUNNING_RULES[] = {
    {"ObjectMonitor::[Ee]nter*", .reason = REASON_CONTENDED_LOCK},
    {"ObjectMonitor::exit", .reason = REASON_CONTENDED_LOCK},
    {"SharedRuntime::complete_monitor_*", .reason = REASON_CONTENDED_LOCK},
    {"Runtime1::monitor*", .reason = REASON_CONTENDED_LOCK},
    {"InterpreterRuntime::monitor*", .reason = REASON_CONTENDED_LOCK},
    {"java.util.concurrent.locks.AbstractQueuedSynchronizer.acquireQueued",
     .reason = REASON_CONTENDED_LOCK},
    {"java.util.concurrent.locks.ReentrantReadWriteLock$*Lock.*lock",
     .reason = REASON_RWLOCK_CALLS},
    {"java.util.concurrent.locks.ReentrantLock.*lock*", .reason = REASON_LOCK_CALLS},
    {"JVM_MonitorNotifyAll", .reason = REASON_BROADCAST},
    {"java.util.concurrent.locks.*.signalAll", .reason = REASON_BROADCAST},
    {"JVM_Monitor*", .reason = REASON_SWITCHING},
    {"java.util.concurrent.locks.LockSupport.*park*", .reason = REASON_SWITCHING},
    {"java.util.concurrent.locks.*ConditionObject.*", .reason = REASON_SWITCHING},
    {"java.util.concurrent.*Queue.*", .reason = REASON_HANDING_OVER},
    {"java.util.concurrent.*Executor*.submit", .reason = REASON_HANDING_OVER},
    {"java.util.concurrent.ThreadPoolExecutor.execute", .reason = REASON_HANDING_OVER},
    {"java.util.concurrent.ThreadPoolExecutor.getTask", .reason = REASON_HANDING_OVER},
    {"java.util.concurrent.FutureTask.[gs]et", .reason = REASON_HANDING_OVER},
    {0},
};

const struct runtime JVM_RUNTIME = {
    .name = "JVM",
    .modules = PATTERNS("libjvm.so*", "libjli.so*", "libjava.so*", "libnio.so*", "libnet.so*",
                        "libjimage.so*", "libwhywait-jvm*"),
    .owns = owns,
    .calls_handlers = true,
    .rules = RULES,
    .running_rules = RUNNING_RULES,
};
