# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

VERSION := 0.2.0

CLANG ?= clang-16
CLANG_FORMAT ?= clang-format-16
CLANG_TIDY ?= clang-tidy-16
LLVM_STRIP ?= llvm-strip-16
BPFTOOL ?= /usr/sbin/bpftool
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

include deploy/install/arch.mk

# CI sets WERROR=1. A newer compiler's new warning should not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
AGENT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR -DEBBTIDE_VERSION='"$(VERSION)"' $(WARNINGS) \
	-Wmissing-prototypes -Iagent -Iinclude -isystem $(BUILD)/skeleton
HARDENING := -fstack-protector-strong -D_FORTIFY_SOURCE=2
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
# What a static library needs in its turn differs by distribution: a newer libelf needs zstd.
PACKAGES := libbpf libelf zlib libevent_openssl libevent_extra libevent_core libssl libcrypto json-c yaml-0.1 ncursesw
LIBS = $(shell $(PKG_CONFIG_ENV) $(PKG_CONFIG) --static --libs $(PACKAGES)) -Wl,--wrap=dlopen
PURE_LIBS := -ljson-c -lyaml -levent_extra -levent_core -lz

BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Ibpf -Iinclude \
	-D__TARGET_ARCH_$(ARCH:amd64=x86) $(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(TRIPLET)

AGENT_SOURCES := $(wildcard agent/*.c agent/*/*.c)
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/%.o)
PROTOCOLS := $(basename $(notdir $(wildcard bpf/proto/*.c)))
PACKET_PARSERS := $(PROTOCOLS:%=$(BUILD)/bpf/proto/%.o)
PLAINTEXT_PARSERS := $(PROTOCOLS:%=$(BUILD)/bpf/plaintext/proto/%.o)
PLAINTEXT_TRACKER := $(patsubst %,$(BUILD)/bpf/plaintext/conn/%.o,tracker pulse)
TRACKER_SOURCES := $(filter-out %.bpf.c,$(wildcard bpf/conn/*.c bpf/proto/*.c))
PURE_SOURCES := $(filter-out %/no_nss.c,$(wildcard agent/base/*.c agent/options/*.c agent/policy/*.c agent/report/*.c)) \
	$(filter-out %/choice.c,$(wildcard agent/profile/*.c agent/yaml/*.c)) \
	$(patsubst %,agent/plan/%.c,parse parse_service parse_task order budget) \
	$(patsubst %,agent/drain/%.c,machine timing) \
	$(patsubst %,agent/join/%.c,exec_env lock merge peer request wire) \
	$(patsubst %,agent/sys/%.c,cgroup pseudofile statedir subprocess trusted) \
	$(patsubst %,agent/serve/%.c,route query admission selection rejoin relay record batch delay http_server http_call) \
	$(TRACKER_SOURCES)
BPF_SOURCES := $(wildcard bpf/*.c bpf/*/*.c bpf/*/*/*.c)
BPF_OBJECTS := $(patsubst %,$(BUILD)/bpf/%.bpf.o,scan tracker tls gate_tcp gate_udp gate_unix gate_tls redirect audit)
SKELETONS := $(BPF_OBJECTS:$(BUILD)/bpf/%.bpf.o=$(BUILD)/skeleton/%.skel.h) $(BUILD)/skeleton/maps.skel.h \
	$(BUILD)/skeleton/proto.skels.h $(BUILD)/skeleton/plaintext.skels.h
UNIT_TESTS := $(patsubst %.c,build/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,build/%,$(wildcard tests/fuzz/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/e2e/programs/*.c))
TEST_SERVERS := $(addprefix $(BUILD)/tests/apps/,server server-stripped grpc/server tls_load Server.class Scheduler.class)
CONFORMANCE_PROGRAMS := $(addprefix build/tests/conformance/,http2_client nats_client Work.class)
C_FILES := $(shell find agent bpf include tests -name '*.[ch]')
SCRIPTS := .ci/run $(shell find deploy tests vmtest -name '*.sh')

.PHONY: all deps demo test test-programs test-unit test-host test-guests bench fuzz soak lint lint-sources format clean
.PHONY: budget conformance conformance-record test-conformance test-guests-all
.PHONY: test-arm64 arm64-programs
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/ebbtide

$(BUILD)/ebbtide: $(AGENT_OBJECTS)
	$(CC) $(SYSROOT_FLAGS) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c Makefile | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(SYSROOT_FLAGS) $(AGENT_FLAGS) $(HARDENING) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/bpf/%.o: bpf/%.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

# A protocol's file is compiled as above for packets, and again for the plaintext inside TLS.
$(BUILD)/bpf/plaintext/%.o: bpf/%.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -DSOURCE_PLAINTEXT -MMD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

# It is compiled a third time for its queries.
$(BUILD)/bpf/queries/%.o: bpf/proto/%.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -DPROTOCOL_QUERIES_ONLY -MMD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

QUERIES := $(BUILD)/bpf/conn/query.o $(BUILD)/bpf/conn/rules.bpf.o $(PROTOCOLS:%=$(BUILD)/bpf/queries/%.o)

$(BUILD)/bpf/scan.bpf.o: $(patsubst %,$(BUILD)/bpf/scan/%.bpf.o,tasks files tcp recall writes seek) $(QUERIES)
$(BUILD)/bpf/tracker.bpf.o: $(patsubst %,$(BUILD)/bpf/%.o,source/packet.bpf gate/announce.bpf conn/tracker conn/prefix) \
	$(patsubst %,$(BUILD)/bpf/%.o,conn/pulse source/shortcut.bpf source/early.bpf) $(QUERIES)
$(BUILD)/bpf/tls.bpf.o: $(patsubst %,$(BUILD)/bpf/%.o,source/tls/probe.bpf source/tls/sockets.bpf) \
	$(PLAINTEXT_TRACKER) $(QUERIES)
$(BUILD)/bpf/gate_tcp.bpf.o: $(BUILD)/bpf/gate/tcp.bpf.o
$(BUILD)/bpf/gate_udp.bpf.o: $(BUILD)/bpf/gate/udp.bpf.o
$(BUILD)/bpf/gate_unix.bpf.o: $(BUILD)/bpf/gate/unix.bpf.o
$(BUILD)/bpf/gate_tls.bpf.o: $(BUILD)/bpf/gate/tls.bpf.o
$(BUILD)/bpf/redirect.bpf.o: $(BUILD)/bpf/gate/redirect.bpf.o
$(BUILD)/bpf/audit.bpf.o: $(patsubst %,$(BUILD)/bpf/audit/%.bpf.o,exits closes) $(QUERIES)
$(BPF_OBJECTS):
	$(BPFTOOL) gen object $@ $^

$(BUILD)/skeleton/proto.skels.h: $(PACKET_PARSERS)
$(BUILD)/skeleton/plaintext.skels.h: $(PLAINTEXT_PARSERS)
$(BUILD)/skeleton/%.skels.h:
	@mkdir -p $(@D)
	{ echo '// NOLINTBEGIN' && $(foreach object,$^,$(BPFTOOL) gen skeleton \
		$(object) name $*_$(basename $(notdir $(object)))_bpf &&) echo '// NOLINTEND'; } > $@

# clang-tidy's analyser follows calls into this generated code, and cannot see libbpf free.
$(BUILD)/skeleton/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $< name $*_bpf && echo '// NOLINTEND'; } > $@

# Each profile becomes an initializer: its name, and its text as a string.
$(BUILD)/skeleton/profiles.inc: deploy/profiles $(sort $(wildcard deploy/profiles/*.yaml))
	@mkdir -p $(@D)
	for path in $(filter %.yaml,$^); do \
		echo "{ \"$$(basename $$path .yaml)\"," && sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $$path && echo '},'; \
	done > $@

$(addsuffix /agent/profile/catalog.o,$(BUILD) build/sanitized build/fuzzed): $(BUILD)/skeleton/profiles.inc

build/sanitized/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(AGENT_FLAGS) -Ibpf $(SANITIZERS) -MMD -MP -c -o $@ $<

build/tests/unit/%: build/sanitized/tests/unit/%.o $(PURE_SOURCES:%.c=build/sanitized/%.o)
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -o $@ $^ -lcmocka $(PURE_LIBS)

TLS_SOURCES := $(wildcard agent/tls/*.c) agent/sys/image.c
$(addprefix build/tests/unit/test_tls_,library report survey): $(TLS_SOURCES:%.c=build/sanitized/%.o)
build/tests/fuzz/elf: $(TLS_SOURCES:%.c=build/fuzzed/%.o)

$(BUILD)/tests/e2e/programs/%: $(BUILD)/tests/e2e/programs/%.o $(filter-out %/main.o,$(AGENT_OBJECTS))
	$(CC) $(SYSROOT_FLAGS) $(CFLAGS) -static -o $@ $^ $(LIBS)

$(BUILD)/tests/e2e/programs/targets: LIBS += -Wl,--wrap=bpf_map_update_elem,--wrap=bpf_link_create

$(BUILD)/tests/e2e/programs/direct_server: $(BUILD)/tests/e2e/programs/direct_server.o
	$(CC) $(CFLAGS) -o $@ $^ -luring

build/tests/budget/budget: build/tests/budget/budget.o build/tests/budget/graph.o
	$(CC) $(CFLAGS) -static -o $@ $^ $(LIBS)

$(BUILD)/tests/apps/%: tests/harness/apps/%.go
	GOCACHE=$(abspath build/go) CGO_ENABLED=0 GOARCH=$(ARCH) go build -o $@ $<

$(BUILD)/tests/apps/%-stripped: tests/harness/apps/%.go
	GOCACHE=$(abspath build/go) CGO_ENABLED=0 GOARCH=$(ARCH) go build -ldflags='-s -w' -o $@ $<

$(BUILD)/tests/apps/%.class: tests/harness/apps/%.java
	javac -Xlint:all -Werror -d $(@D) $<

# Debian installs Go libraries as a GOPATH.
$(BUILD)/tests/apps/grpc/server: tests/harness/apps/grpc/server.go
	GOCACHE=$(abspath build/go) CGO_ENABLED=0 GOARCH=$(ARCH) GO111MODULE=off GOPATH=/usr/share/gocode go build -o $@ $<

build/tests/conformance/%: tests/conformance/clients/%.go
	GOCACHE=$(abspath build/go) CGO_ENABLED=0 GO111MODULE=off GOPATH=/usr/share/gocode go build -o $@ $<

build/tests/conformance/%.class: tests/conformance/apps/%.java
	javac -Xlint:all,-path -Werror -cp /usr/share/tomcat10/lib/servlet-api.jar -d $(@D) $<

build/fuzzed/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(AGENT_FLAGS) -Ibpf $(SANITIZERS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

build/tests/fuzz/%: build/fuzzed/tests/fuzz/%.o $(PURE_SOURCES:%.c=build/fuzzed/%.o)
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(PURE_LIBS)

deps:
	@deploy/install-deps.sh build test lint

demo:
	@deploy/install-deps.sh build demo
	@$(MAKE) -s -j$$(nproc) all
	@PYTHONPATH=tests $(PYTHON) tests/bench/demo.py

test-programs: all $(UNIT_TESTS) $(TEST_PROGRAMS) $(TEST_SERVERS) $(FUZZERS)

test: TIERS := unit host conformance guests
test-unit: TIERS := unit
test-host: TIERS := host
test-conformance: TIERS := conformance
test-guests: TIERS := guests
test-guests-all: TIERS := guests-all
soak: TIERS := soak
test test-unit test-host test-conformance test-guests test-guests-all soak:
	@deploy/install-deps.sh build test $(if $(filter guests,$(TIERS)),test-arm64)
	@$(MAKE) -s -j$$(nproc) test-programs
	@PYTHON=$(PYTHON) tests/run.sh $(TIERS)

test-arm64: arm64-programs
	@PYTHON=$(PYTHON) tests/run.sh arm64

arm64-programs:
	@deploy/install-deps.sh build test-arm64
	@$(MAKE) -s -j$$(nproc) $(call make_for,arm64) all \
		$(addprefix $(call build_dir,arm64)/tests/,e2e/programs/sample apps/server apps/server-stripped)

CONFORMANCE_JOBS ?= 10

conformance-record: CONFORMANCE_FLAGS := --record
conformance conformance-record:
	@deploy/install-deps.sh build test conformance
	@$(MAKE) -s -j$$(nproc) all $(TEST_SERVERS) $(CONFORMANCE_PROGRAMS)
	@$(PYTHON) -m pytest -q -c tests/pytest.ini --tb=short tests/conformance -n $(CONFORMANCE_JOBS) \
		$(CONFORMANCE_FLAGS)

BENCHES ?= overhead overhead_profile redis_overhead latency rivals keep_alive databases jobs workers scale pods resident tls_overhead tls_keep_alive

bench:
	@deploy/install-deps.sh build test bench
	@$(MAKE) -s -j$$(nproc) all $(TEST_SERVERS) $(TEST_PROGRAMS)
	@status=0; for bench in $(BENCHES); do \
		PYTHONPATH=tests $(PYTHON) tests/bench/$$bench.py || status=1; \
	done; exit $$status

FUZZ_SECONDS ?= 300

fuzz:
	@deploy/install-deps.sh build test
	@$(MAKE) -s -j$$(nproc) $(FUZZERS)
	@PYTHONPATH=tests $(PYTHON) tests/fuzz/seeds.py build/corpus
	@set -e; for fuzzer in $(notdir $(FUZZERS)); do \
		build/tests/fuzz/$$fuzzer -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_final_stats=1 \
			-timeout=5 -artifact_prefix=build/ build/corpus/$$fuzzer; \
	done

lint: lint-sources
	@$(MAKE) -s budget

lint-sources:
	@deploy/install-deps.sh build lint
	@$(MAKE) -s -j$$(nproc) $(AGENT_OBJECTS)
	$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@$(MAKE) -s -j$$(nproc) $(addprefix tidy/,$(AGENT_SOURCES) $(BPF_SOURCES))
	tests/layers.sh
	shellcheck $(SCRIPTS)
	for app in tests/harness/apps/*.go; do GOCACHE=$(abspath build/go) go vet $$app || exit; done
	! gofmt -l tests | grep .
	$(PYTHON) -m flake8 tests

# The oldest kernel's verifier has the tightest limits.
budget: build/tests/budget/budget $(SKELETONS)
	GUEST_NAME=budget vmtest/boot.sh 6.1 $< $(BPF_OBJECTS) $(PACKET_PARSERS) $(PLAINTEXT_PARSERS)

# How far the analyser explores each function. Most of the linters' time goes to those that use it up.
ANALYSER_NODES ?= 225000
TIDY_FLAGS = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYSER_NODES)

tidy/agent/%:
	$(CLANG_TIDY) --quiet agent/$* -- $(AGENT_FLAGS) $(TIDY_FLAGS)

# BPF programs turn numbers into kernel pointers for a living.
tidy/bpf/%:
	$(CLANG_TIDY) --quiet --checks=-performance-no-int-to-ptr bpf/$* -- $(BPF_FLAGS) $(TIDY_FLAGS)

format:
	$(CLANG_FORMAT) -i $(C_FILES)

clean:
	$(RM) -r build

include $(wildcard deploy/*.mk)

-include $(shell find $(BUILD)/agent $(BUILD)/bpf build/fuzzed build/sanitized $(BUILD)/tests -name '*.d' 2>/dev/null)
