# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

PREFIX ?= /usr/local
DEB_MAINTAINER ?= ebbtide maintainers <ebbtide@localhost>
DEB := $(BUILD)/ebbtide_$(VERSION)_$(ARCH).deb

SCRIPTS += deploy/completion/ebbtide.bash

# The checkout's path would otherwise reach the binary, through BTF and the build id.
AGENT_FLAGS += '-ffile-prefix-map=$(CURDIR)=.'
BPF_FLAGS += '-ffile-prefix-map=$(CURDIR)=.'

.PHONY: install uninstall deb emulator

# In the environment, these need no quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
deb: export DEB_MAINTAINER := $(DEB_MAINTAINER)
install deb: export PROGRAM := $(BUILD)/ebbtide

# The man page and the completions are made from what the program prints.
ifeq ($(ARCH),$(HOST_ARCH))
install deb: export EMULATOR :=
else
install deb: export EMULATOR := qemu-$(call machine_name,$(ARCH))
install deb: emulator
endif

emulator: $(BUILD)/ebbtide
	@deploy/install-deps.sh emulator

install: $(BUILD)/ebbtide
	deploy/install/files.sh install

uninstall:
	deploy/install/files.sh uninstall

deb: $(BUILD)/ebbtide
	STRIP=$(STRIP) deploy/debian/build.sh $(VERSION) $(ARCH) $(DEB) $(SYSROOT)

# A guest cannot write to build/.
test-programs: deb

# The BPF objects are built first, so this speaks before any compiler does.
$(BPF_SOURCES:%.c=$(BUILD)/%.o) $(PROTOCOLS:%=$(BUILD)/bpf/queries/%.o) $(PLAINTEXT_PARSERS) $(PLAINTEXT_TRACKER): \
	| $(BUILD)/toolchain-checked

$(BUILD)/toolchain-checked: $(SYSROOT:%=%/.packages)
	@mkdir -p $(@D)
	@deploy/install/check-toolchain.sh '$(CC) $(SYSROOT_FLAGS) $(CFLAGS) $(LDFLAGS)' '$(LIBS)' \
		$(firstword $(CLANG)) $(LLVM_STRIP) $(BPFTOOL) $(firstword $(PKG_CONFIG))
	@touch $@

$(BUILD)/sysroot/.packages: deploy/install-deps.sh
	@deploy/install-deps.sh build cross-$(ARCH)
	@deploy/install/debian-root.sh $(ARCH) $(@D) $$(deploy/install-deps.sh --list libraries)
	@touch $@
