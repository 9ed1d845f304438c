// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <malloc.h>
#include <time.h>

#include "base/auto.h"
#include "base/text.h"
#include "kernel/core_types.h"
#include "kernel/observer_private.h"
#include "kernel/rights.h"
#include "policy/syscalls.h"

static int watch_object_extract_types(void)
{
	struct watch_bpf *bpf = watch_bpf__open();
	int fd = bpf ? core_types_extract(bpf_object__btf(bpf->obj)) : -errno;

	watch_bpf__destroy(bpf);
	return fd;
}

static int watch_object_load(struct observer *observer)
{
	AUTO_CLOSE int types_fd = watch_object_extract_types();
	struct phrase types_path = phrase("/proc/self/fd/%d", types_fd);
	LIBBPF_OPTS(bpf_object_open_opts, how, .btf_custom_path = types_path.text);
	struct watch_bpf *bpf;
	struct timespec jiffy;

	if (types_fd < 0)
		return types_fd;
	bpf = observer->bpf = watch_bpf__open_opts(&how);
	if (!bpf)
		return -errno;

	/* The coarse clock ticks once a jiffy; CONFIG_HZ would need the kernel's config file. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	bpf->rodata->jiffy_ns = jiffy.tv_nsec;
	for (int nr = 0; nr < SYSCALLS_MAX; nr++)
		bpf->rodata->syscall_classes[nr] = syscall_table[nr].class;
	return watch_bpf__load(bpf);
}

static int iterator_attach(struct bpf_link **link, const struct bpf_program *program)
{
	*link = bpf_program__attach_iter(program, NULL);
	return *link ? 0 : -errno;
}

int observer_open(struct observer **opened)
{
	struct observer *observer;
	int err = rights_check_btf();

	if (err)
		return err;
	rights_quieten_libbpf();
	observer = NEW(struct observer);
	err = watch_object_load(observer);
	/* Parsing the kernel's BTF took ten times the memory that we need from here on. */
	malloc_trim(0);
	if (!err)
		err = iterator_attach(&observer->bpf->links.census_tasks,
				      observer->bpf->progs.census_tasks);
	if (!err)
		err = iterator_attach(&observer->bpf->links.census_tcp,
				      observer->bpf->progs.census_tcp);
	if (err) {
		observer_close(&observer);
		return rights_explain_bpf(err, "load BPF programs");
	}
	*opened = observer;
	return 0;
}

void observer_close(struct observer **observer)
{
	if (!*observer)
		return;
	watch_bpf__destroy((*observer)->bpf);
	vector_free(&(*observer)->watches);
	free(*observer);
	*observer = NULL;
}
