# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

CONTAINERS_KERNEL ?= 6.1

.PHONY: test-containers

# CONTAINERS_FLAGS goes to pytest, as in CONTAINERS_FLAGS='-k podman'.
test-containers:
	@deploy/install-deps.sh build test
	@vmtest/containers/fetch.sh
	@$(MAKE) -s -j$$(nproc) all deb build/ebbtide-image.tar build/tests/apps/server
	@GUEST_INIT=systemd GUEST_NAME=containers GUEST_MEMORY=3072 GUEST_TIMEOUT=3600 \
		vmtest/boot.sh $(CONTAINERS_KERNEL) vmtest/containers/up.sh \
		$(PYTHON) -m pytest -c tests/pytest.ini -v -rP --junitxml=/run/job/results.xml tests/containers \
		$(CONTAINERS_FLAGS)
