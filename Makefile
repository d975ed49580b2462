# make         build build/whywait; installs nothing
# make demo    install missing packages, build, and open a bundled trace at its stall
# make test    install missing packages, build, and run all tests, also under ASan and UBSan
# make bench   measure against the targets; PARTS=record chooses some
# make lint    clang-format, clang-tidy and shellcheck

BUILD ?= build
CFLAGS ?= -O2 -g
JOBS := $(shell nproc)

LIBRARIES := ncursesw sqlite3 jansson libtracefs libtraceevent libtracecmd libdw libarchive libzstd
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wno-format-nonliteral
# Expanded late: `make test` installs pkg-config and the libraries first.
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -Isrc -Iinclude -I. $(WARNINGS) $(LIBRARY_FLAGS) $(CPPFLAGS)
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $$(patsubst -I%,-isystem %,$$(filter -I%,\
	$$(shell pkg-config --cflags $(LIBRARIES)))))$(LIBRARY_FLAGS)
LINK_LIBRARIES = $(shell pkg-config --libs $(LIBRARIES)) -liberty -lresolv -lm -pthread
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(wildcard src/*/*.c src/analysis/*/*.c importers/*.c importers/*/*.c db/*.c ui/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
CORE_OBJECTS := $(filter-out $(BUILD)/obj/src/cli/%,$(OBJECTS))
PRELOAD_SOURCES := $(wildcard src/record/preload/*.c)
EXAMPLES := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/examples/*.c))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/obj/%.o)
ALL_C := $(SOURCES) $(PRELOAD_SOURCES) $(wildcard tests/*/*.c)
ALL_HEADERS := $(wildcard include/*.h src/*/*.h src/*/*/*.h importers/*.h importers/*/*.h db/*.h ui/*.h tests/*/*.h)
SCRIPTS := .ci/run $(wildcard scripts/*.sh tests/*.sh tests/*/*.sh)

.PHONY: all bench demo fuzz test test-programs lint format clean libraries

all: $(BUILD)/whywait $(BUILD)/libwhywait-preload.so

$(BUILD)/whywait: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

# It goes into other people's programs, so it is never sanitized, and brings its own unwinder.
PRELOAD_VERSIONS := $(wildcard src/record/preload/$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))).map)
$(BUILD)/libwhywait-preload.so: $(PRELOAD_SOURCES) $(wildcard src/record/preload/*.h src/model/*.h) | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -U_FORTIFY_SOURCE -fPIC -shared \
		-fvisibility=hidden -fexceptions -static-libgcc -Wl,-z,now -o $@ $(PRELOAD_SOURCES) \
		$(PRELOAD_VERSIONS:%=-Wl,--version-script=%) -pthread -ldl

# As a service would be built: optimised, with no frame pointers.
$(BUILD)/examples/%: tests/examples/%.c tests/examples/example.h include/whywait.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -O2 -g -fomit-frame-pointer -o $@ $< -pthread -ldl

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

$(BUILD)/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

libraries:
	@scripts/packages.sh check build

demo:
	@scripts/packages.sh install build
	@$(MAKE) -s -j$(JOBS) all $(BUILD)/examples/chained_stall
	@scripts/demo.sh $(BUILD)

test-programs: all $(BUILD)/unit-tests $(EXAMPLES)

test:
	@scripts/packages.sh install build test
	@$(MAKE) -s -j$(JOBS) test-programs
	@$(MAKE) -s -j$(JOBS) test-programs BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'
	@tests/run.sh $(BUILD) $(BUILD)/sanitized

$(BUILD)/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -O2 -g -o $@ $< -pthread -ldl

bench:
	@scripts/packages.sh install build bench
	@$(MAKE) -s -j$(JOBS) all $(EXAMPLES) $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
	@tests/bench/run.sh $(BUILD) $(PARTS)

FUZZ_TARGETS ?= text events perf notes store
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/packages.sh install build test fuzz
	@$(MAKE) -s -j$(JOBS) all
	@$(MAKE) -s -j$(JOBS) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

$(FUZZ_TARGETS:%=$(BUILD)/%): $(BUILD)/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(CORE_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES) \
		$(if $(filter perf,$*),-Xlinker --wrap=tep_parse_event)

lint:
	@scripts/packages.sh install build test lint
	@$(MAKE) -s -j$(JOBS) lint-steps

.PHONY: lint-steps
lint-steps: $(ALL_C:%=$(BUILD)/lint/%.ok)
	clang-format --dry-run --Werror $(ALL_C) $(ALL_HEADERS)
	shellcheck -x $(SCRIPTS)

$(BUILD)/lint/%.ok: % $(ALL_HEADERS) .clang-tidy
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) -Werror -O2 -c -o /dev/null $<
	clang-tidy --quiet $< -- $(COMPILE_FLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

format:
	@clang-format -i $(ALL_C) $(ALL_HEADERS)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d)
