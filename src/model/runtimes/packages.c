#include "model/runtimes/packages.h"

#include <string.h>

#include "model/runtimes/generated.h"

/* Where the package managers of Python, Node, Ruby, PHP, Go, Rust and Debian put what they fetch.
 * With -trimpath, all that is left of Go's is a version. */
static const char *const *const PACKAGE_FILES =
    PATTERNS("*-packages/*", "*/node_modules/*", "/usr/share/nodejs/*", "*/gems/*", "*/vendor/*",
             "vendor/*", "*/pkg/mod/*", "*@v[0-9]*/*", "/usr/share/gocode/*", "*/.cargo/registry/*",
             "/usr/share/cargo/registry/*");

/* A Java frame does not say which jar it came from, so only the names of its makers tell. */
static const char *const *const JAVA_PACKAGES =
    PATTERNS("javax.*", "jakarta.*", "kotlin*", "scala.*", "org.apache.*", "org.eclipse.*",
             "org.glassfish.*", "org.springframework.*", "org.jboss.*", "org.hibernate.*",
             "org.postgresql.*", "org.mariadb.*", "org.slf4j.*", "org.xnio.*", "com.mysql.*",
             "com.mongodb.*", "com.zaxxer.*", "com.google.*", "com.fasterxml.*", "ch.qos.*",
             "io.netty.*", "io.grpc.*", "io.vertx.*", "io.undertow.*", "io.quarkus.*",
             "io.micronaut.*", "io.lettuce.*", "reactor.*", "redis.clients.*", "okhttp3.*");

bool packages_own(const struct frame_text *frame)
{
    if (strcmp(frame->module, JAVA_MODULE) == 0)
        return runtime_matches_any(JAVA_PACKAGES, frame->function);
    return runtime_matches_any(PACKAGE_FILES, frame->file);
}
