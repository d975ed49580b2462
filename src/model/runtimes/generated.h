/* Code that a runtime generates is in no file, so its frames have these names for their module. */
#ifndef WW_MODEL_RUNTIMES_GENERATED_H
#define WW_MODEL_RUNTIMES_GENERATED_H

#define GENERATED_MODULE "[generated]" /* where nothing tells which runtime made it */
#define JAVA_MODULE "[java]"
#define JVM_STUBS_MODULE "[jvm]" /* the interpreter, and the glue between methods */
#define JAVASCRIPT_MODULE "[javascript]"

/* Why such code lacks names. These share COUNTER_MISSING_EVIDENCE with enum evidence, and the
 * numbers are kept in stores. */
enum generated_evidence {
    EVIDENCE_JAVA_FRAMES = 1 << 16,
    EVIDENCE_JAVA_NOTES = 1 << 17,
    EVIDENCE_JAVASCRIPT_NAMES = 1 << 18,
};

#endif
