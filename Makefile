# make           build build/whywait; installs nothing
# make install   into PREFIX (/usr/local), under DESTDIR; `make uninstall` undoes it
# make deb       build a Debian package in build/
# make bundle    build a tar file in build/ that runs on any Linux, with nothing installed
# These install the packages that they lack:
# make demo      record an example and open it at its stall
# make test      run all tests with invariants checked, and a sample under ASan and UBSan; SAMPLE=1 runs all there too
# make lint      clang-format, clang-tidy, shellcheck, the layers, and other languages' linters
# make race      run the threaded code under TSan
# make fuzz      ten minutes for each target; FUZZ_SECONDS and FUZZ_TARGETS change that
# make bench     measure against the targets; PARTS='import record whatif' chooses
# make truth     as root, plant causes in real servers and score the findings; ONLY=SCENE chooses
# make portability  as root, build on Debian 13, and record in emulated machines; SYSTEMS chooses
# make pictures  redraw the pictures in docs/, from a real PostgreSQL; needs root

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
JOBS := $(shell nproc)

# Only trace.dat needs this library, which older systems lack.
TRACECMD := $(shell $(PKG_CONFIG) --exists 'libtracecmd >= 1.2' 2>/dev/null && echo libtracecmd)
# Only the BPF source needs these two. Without them, tracefs records everything.
CLANG ?= clang
LIBBPF := $(shell $(CLANG) --print-targets 2>/dev/null | grep -q bpf && \
	$(PKG_CONFIG) --exists 'libbpf >= 1.0' 2>/dev/null && echo libbpf)
LIBRARIES := ncursesw sqlite3 jansson libtraceevent libtracefs $(TRACECMD) $(LIBBPF) libdw libarchive libzstd zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wno-format-nonliteral
# Before version 11, gcc warns of an initializer that names only some of its fields.
WARNINGS += $(if $(filter 8 9 10,$(shell $(CC) -dumpversion 2>/dev/null)),-Wno-missing-field-initializers)
# Expanded late: `make test` installs pkg-config and the libraries first.
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -Isrc -Iinclude -I. -I$(BUILD)/generated $(WARNINGS) $(LIBRARY_FLAGS) $(CPPFLAGS)
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $$(patsubst -I%,-isystem %,$$(filter -I%,\
	$$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))))$(LIBRARY_FLAGS)
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lprotobuf-nanopb -liberty -ldl -lm -pthread
# Inlining across files makes an import some 7% faster. gcc has this form of it from version 10 on.
LTO := $(if $(and $(filter -O2 -O3,$(CFLAGS)),$(filter /%,$(shell $(CC) -print-prog-name=lto1 2>/dev/null)),\
	$(filter-out 8% 9%,$(shell $(CC) -dumpversion))),-flto=auto)
SANITIZE := -O1 -g1 -DWHYWAIT_DEBUG -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(wildcard src/*/*.c src/explain/*/*.c src/present/*/*.c src/model/*/*.c src/record/*/*.c src/track/*/*.c src/watch/*/*.c importers/*.c importers/*/*.c db/*.c ui/*.c ui/*/*.c)
LEFT_OUT := importers/$(if $(TRACECMD),dat_absent,dat).c \
	$(if $(LIBBPF),src/record/bpf/bpf_absent.c,$(filter-out %_absent.c,$(wildcard src/record/bpf/*.c)))
OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(LEFT_OUT),$(SOURCES)))
CORE_OBJECTS := $(filter-out $(BUILD)/obj/src/cli/%,$(OBJECTS))
PRELOAD_SOURCES := $(wildcard src/record/preload/library/*.c)
# The JVM agent is built, and linted, only where a JDK's headers are.
JDK_HEADERS ?= $(patsubst %/jvmti.h,%,$(firstword $(wildcard $(JAVA_HOME)/include/jvmti.h \
	/usr/lib/jvm/default-java/include/jvmti.h /usr/lib/jvm/*/include/jvmti.h)))
JDK_FLAGS := $(JDK_HEADERS:%=-isystem %) $(JDK_HEADERS:%=-isystem %/linux)
AGENT_SOURCES := $(if $(JDK_HEADERS),$(wildcard src/record/jvm/agent/*.c))
AGENT := $(if $(JDK_HEADERS),$(BUILD)/libwhywait-jvm.so)
EXAMPLES := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/examples/*.c))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.o)
ALL_C := $(SOURCES) $(PRELOAD_SOURCES) $(AGENT_SOURCES) $(wildcard tests/*/*.c tests/*/*/*.c packaging/*.c)
ALL_HEADERS := $(wildcard include/*.h src/*/*.h src/*/*/*.h src/*/*/*/*.h importers/*.h importers/*/*.h db/*.h ui/*.h ui/*/*.h tests/*/*.h)
SCRIPTS := .ci/run $(wildcard scripts/*.sh packaging/*.sh packaging/*.bash tests/*.sh tests/*/*.sh tests/*/*/*.sh)

.PHONY: all bench bundle clean deb demo format fuzz install libraries lint pictures portability race test test-programs truth uninstall

all: $(BUILD)/whywait $(BUILD)/libwhywait-preload.so $(AGENT)

$(BUILD)/whywait: $(OBJECTS)
	$(CC) $(CFLAGS) $(LTO) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

# It goes into other people's programs, so it is never sanitized and is linked to no C library. It is
# always optimised, because it has a budget of stack and some of its calls must be jumps.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
PRELOAD_VERSIONS := $(wildcard src/record/preload/library/$(MACHINE).map)
# On arm64, gcc's own helpers for atomics call a function that only glibc has.
NO_LIBC := -nostdlib $(if $(filter aarch64,$(MACHINE)),-mno-outline-atomics)
$(BUILD)/libwhywait-preload.so: $(PRELOAD_SOURCES) $(wildcard src/record/preload/library/*.h src/model/*.h) | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -O2 -U_FORTIFY_SOURCE -fPIC -shared \
		-fvisibility=hidden -ffreestanding -fno-stack-protector -fasynchronous-unwind-tables $(NO_LIBC) \
		-Wl,-z,now,-z,defs -o $@ $(PRELOAD_SOURCES) $(PRELOAD_VERSIONS:%=-Wl,--version-script=%) -lgcc

# Likewise, but the JVM's own C library supplies the few functions that it calls.
$(BUILD)/libwhywait-jvm.so: $(AGENT_SOURCES) $(wildcard src/record/jvm/agent/*.h) | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(JDK_FLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -O2 -U_FORTIFY_SOURCE \
		-fPIC -shared -fvisibility=hidden -fno-stack-protector $(NO_LIBC) -Wl,-z,nodelete -o $@ $(AGENT_SOURCES) -lgcc
$(AGENT_SOURCES:%=$(BUILD)/lint/%.ok): COMPILE_FLAGS += $(JDK_FLAGS)

# nanopb has no file for pkg-config, and newer versions keep their headers in a folder of their own.
$(BUILD)/obj/importers/perfetto/%.o: COMPILE_FLAGS += -idirafter /usr/include/nanopb
$(BUILD)/lint/importers/perfetto/%.ok: COMPILE_FLAGS += -idirafter /usr/include/nanopb

# The kernel runs these. They are the same for every kernel of one architecture.
BPF_SOURCES := $(wildcard src/record/bpf/kernel/*.c)
BPF_FLAGS = -target bpf -O2 -g -Isrc -D__TARGET_ARCH_$(MACHINE) $(filter-out -Wmissing-prototypes,$(WARNINGS)) \
	$(filter -Werror,$(CFLAGS)) $(shell $(PKG_CONFIG) --cflags libbpf) -ffile-prefix-map=$(CURDIR)=. \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)
$(BUILD)/generated/%.bpf: src/record/bpf/kernel/%.c $(wildcard src/record/bpf/kernel/*.h) | libraries
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<
# Each object is part of the file of the same name that loads it.
BPF_LOADERS := $(subst /kernel/,/,$(BPF_SOURCES))
$(BPF_LOADERS:%.c=$(BUILD)/obj/%.o): $(BUILD)/obj/src/record/bpf/%.o: $(BUILD)/generated/%.bpf
$(BPF_LOADERS:%.c=$(BUILD)/obj/%.o) $(BPF_LOADERS:%=$(BUILD)/lint/%.ok): \
	COMPILE_FLAGS += -DBPF_OBJECT_FOLDER='"$(BUILD)/generated"'
# With inlining across files, the assembler would include the object only as the program is linked.
$(BPF_LOADERS:%.c=$(BUILD)/obj/%.o): private LTO :=

# As a service would be built: optimised, with no frame pointers.
$(BUILD)/examples/%: tests/examples/%.c tests/examples/example.h include/whywait.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -O2 -g -fomit-frame-pointer -o $@ $< -pthread -ldl

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LTO) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

$(BUILD)/corpus/scrub: $(BUILD)/obj/tests/corpus/scrub.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LTO) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

$(BUILD)/obj/src/model/calls.o $(BUILD)/lint/src/model/calls.c.ok: $(BUILD)/generated/call_names.h
$(BUILD)/generated/call_names.h: scripts/call_names.sh
	@mkdir -p $(@D)
	$< $(CC) >$@

$(BUILD)/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) $(LTO) -MD -MP -c -o $@ $<

libraries:
	@scripts/packages.sh check build
	@$(if $(TRACECMD),,echo 'libtracecmd 1.2 or later is not installed, so this build will not read trace.dat.' >&2)
	@$(if $(LIBBPF),,echo 'clang or libbpf 1.0 or later is not installed, so this build will record with tracefs alone.' >&2)

$(BUILD)/whywait.1: $(BUILD)/whywait packaging/manual.sh
	packaging/manual.sh $< >$@.part && mv $@.part $@

# Each is FROM:TO:MODE. The program looks for its library in ../lib/whywait.
INSTALLED := $(BUILD)/whywait:bin/whywait:755 \
	$(BUILD)/libwhywait-preload.so:lib/whywait/libwhywait-preload.so:644 \
	$(AGENT:%=%:lib/whywait/libwhywait-jvm.so:644) \
	$(BUILD)/whywait.1:share/man/man1/whywait.1:644 \
	include/whywait.h:include/whywait.h:644 \
	packaging/completion.bash:share/bash-completion/completions/whywait:644 \
	packaging/completion.zsh:share/zsh/site-functions/_whywait:644 \
	$(foreach page,$(wildcard docs/*.md),$(page):share/doc/whywait/$(notdir $(page)):644)
part = $(word $1,$(subst :, ,$(entry)))

install: all $(BUILD)/whywait.1
	@$(foreach entry,$(INSTALLED),install -D -m $(call part,3) $(call part,1) '$(DESTDIR)$(PREFIX)/$(call part,2)' &&) true

uninstall:
	@rm -f $(foreach entry,$(INSTALLED),'$(DESTDIR)$(PREFIX)/$(call part,2)')
	@rmdir '$(DESTDIR)$(PREFIX)/lib/whywait' '$(DESTDIR)$(PREFIX)/share/doc/whywait' 2>/dev/null || true

deb:
	@scripts/packages.sh install build deb
	@rm -rf $(BUILD)/debian
	@$(MAKE) -s -j$(JOBS) install PREFIX=/usr DESTDIR=$(BUILD)/debian/whywait
	@packaging/deb.sh $(BUILD)

$(BUILD)/launcher: packaging/launcher.c
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -static -o $@ $<

bundle: all $(BUILD)/launcher
	@CC='$(CC)' packaging/bundle.sh $(BUILD) $(BUILD)

pictures:
	@scripts/packages.sh install build test pictures
	@$(MAKE) -s -j$(JOBS) all $(EXAMPLES)
	@scripts/pictures.sh $(BUILD)

demo:
	@scripts/packages.sh install build
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/examples/chained_stall
	@scripts/demo.sh $(BUILD)

$(BUILD)/fail_%.so: tests/faults/fail_%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -fPIC -shared -o $@ $< -ldl

test-programs: all $(BUILD)/corpus/scrub $(BUILD)/launcher $(BUILD)/unit-tests $(EXAMPLES) $(BUILD)/fail_read.so $(BUILD)/fail_write.so $(BUILD)/bench/generate

race:
	@scripts/packages.sh install build test
	@$(MAKE) -s -j$(JOBS) test-programs BUILD=$(BUILD)/race CFLAGS='-O1 -g -fsanitize=thread'
	@ONLY='^large' TSAN_OPTIONS=halt_on_error=1:exitcode=99:die_after_fork=0 tests/run.sh $(BUILD)/race

# Every case runs on a build that checks the invariants. The sanitizers make the cases several times
# slower, so they get a sample, which changes with each commit, unless SAMPLE=1.
SAMPLE ?= 8
test:
	@scripts/packages.sh install build test
	@$(MAKE) -s -j$(JOBS) test-programs BUILD=$(BUILD)/checked CFLAGS='$(CFLAGS) -DWHYWAIT_DEBUG'
	@$(MAKE) -s -j$(JOBS) test-programs BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'
	@SAMPLE=$(SAMPLE) tests/run.sh $(BUILD)/checked $(BUILD)/sanitized

$(BUILD)/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -O2 -g -o $@ $< -pthread -ldl -lm

$(BUILD)/bench/attach: tests/bench/saturate.h

$(BUILD)/bench/slow_writes.so: tests/bench/slow_writes.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -fPIC -shared -o $@ $< -ldl

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,attach empty_hooks generate handoff keys save_dat slow_writes.so uncontended)
bench:
	@scripts/packages.sh install build bench
	@$(MAKE) -s -j$(JOBS) all $(EXAMPLES) $(BUILD)/truth/load $(BENCH_PROGRAMS)
	@tests/bench/run.sh $(BUILD) $(PARTS)

$(BUILD)/truth/%: tests/truth/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -o $@ $< -pthread

truth:
	@scripts/packages.sh install build truth
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/truth/load $(BUILD)/truth/wire $(BUILD)/bench/attach
	@tests/truth/run.sh $(BUILD)

PORTABILITY_CACHE ?= $(BUILD)/portability
portability:
	@scripts/packages.sh install build portability
	@$(MAKE) -s -j$(JOBS) bundle
	@tests/portability/run.sh $(BUILD) $(PORTABILITY_CACHE) $(SYSTEMS)

FUZZ_TARGETS ?= text events journal perf perfetto notes store perf_map go_table goroutines go_trace jvm_ring python_stacks names
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/packages.sh install build test fuzz
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/corpus/scrub
	@$(MAKE) -s -j$(JOBS) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

$(FUZZ_TARGETS:%=$(BUILD)/%): $(BUILD)/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(CORE_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES) \
		$(if $(filter perf,$*),-Xlinker --wrap=tep_parse_event)

lint:
	@scripts/packages.sh install build test lint
	@$(MAKE) -s -j$(JOBS) lint-steps

.PHONY: lint-steps lint-scripts
lint-steps: lint-scripts $(ALL_C:%=$(BUILD)/lint/%.ok)
	clang-format --dry-run --Werror $(ALL_C) $(BPF_SOURCES) $(ALL_HEADERS)

lint-scripts:
	shellcheck -x $(SCRIPTS)
	scripts/layers.sh
	scripts/lint_languages.sh

$(BUILD)/lint/%.ok: % $(ALL_HEADERS) .clang-tidy
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) -Werror -fsyntax-only $<
	clang-tidy --quiet $< -- $(COMPILE_FLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

format:
	@clang-format -i $(ALL_C) $(BPF_SOURCES) $(ALL_HEADERS)

clean:
	rm -rf $(BUILD)

-include $(ALL_C:%.c=$(BUILD)/obj/%.d)
