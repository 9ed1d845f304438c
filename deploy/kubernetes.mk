# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

CLUSTER_KERNEL ?= 6.1

.PHONY: manifest test-chart test-cluster

# The guest can pull nothing, so this is the image of its sandboxes as well as of its workloads.
build/cluster/workload.tar: build/tests/apps/server /bin/busybox $(PACK)
	install -D -t build/cluster/workload/usr/bin $(filter-out %.sh,$^)
	deploy/image/pack.sh build/cluster/workload workload:test /usr/bin/busybox sleep inf > $@

manifest:
	@vmtest/cluster/fetch.sh
	PATH=build/cluster/conda/bin:$$PATH deploy/kubernetes/render.sh > build/ebbtide.yaml
	mv build/ebbtide.yaml deploy/kubernetes/

test-chart:
	@deploy/install-deps.sh build test
	@vmtest/cluster/fetch.sh
	@$(MAKE) -s -j$$(nproc) all
	PATH=$(abspath build/cluster/conda/bin):$$PATH $(PYTHON) -m pytest -q -c tests/pytest.ini --tb=short tests/chart

test-cluster: test-chart
	@$(MAKE) -s -j$$(nproc) deb build/ebbtide-image.tar build/cluster/workload.tar
	@GUEST_INIT=systemd GUEST_NAME=cluster GUEST_MEMORY=3072 GUEST_TIMEOUT=3600 \
		vmtest/boot.sh $(CLUSTER_KERNEL) vmtest/cluster/up.sh \
		$(PYTHON) -m pytest -c tests/pytest.ini -v --tb=short --junitxml=/run/job/results.xml \
		$(CLUSTER_FLAGS) tests/cluster
