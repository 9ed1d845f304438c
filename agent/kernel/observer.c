// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/bpf.h>
#include <malloc.h>
#include <pthread.h>
#include <time.h>

#include "base/auto.h"
#include "base/text.h"
#include "kernel/core_types.h"
#include "kernel/observer_private.h"
#include "kernel/rights.h"
#include "policy/syscalls.h"

#include "maps.skel.h"

static void maps_release(struct maps_bpf **shared)
{
	maps_bpf__destroy(*shared);
}

static int maps_share(struct bpf_object *object, const struct maps_bpf *shared)
{
	struct bpf_map *map, *twin;
	int err = 0;

	bpf_object__for_each_map(map, shared->obj)
	{
		twin = bpf_object__find_map_by_name(object, bpf_map__name(map));
		if (twin && !err)
			err = bpf_map__reuse_fd(twin, bpf_map__fd(map));
	}
	return err;
}

static void watch_object_configure(struct watch_bpf *bpf)
{
	struct timespec jiffy;

	/* The coarse clock ticks once a jiffy; CONFIG_HZ would need the kernel's config file. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	bpf->rodata->jiffy_ns = jiffy.tv_nsec;
	for (int nr = 0; nr < SYSCALLS_MAX; nr++)
		bpf->rodata->syscall_classes[nr] = syscall_table[nr].class;
}

struct hooks_load {
	struct hooks_bpf *bpf;
	int error;
};

static void *hooks_load_run(void *context)
{
	struct hooks_load *load = context;

	load->error = load->bpf ? hooks_bpf__load(load->bpf) : 0;
	return NULL;
}

/* The verifier takes most of our start-up time, and the two objects about the same share of it. */
static int objects_load(struct observer *observer)
{
	struct hooks_load hooks = { observer->hooks, 0 };
	pthread_t thread;
	bool is_parallel = !pthread_create(&thread, NULL, hooks_load_run, &hooks);
	int err = watch_bpf__load(observer->bpf);

	if (is_parallel)
		pthread_join(thread, NULL);
	else
		hooks_load_run(&hooks);
	return err ?: hooks.error;
}

static int objects_open(struct observer *observer, enum observer_use use)
{
	AUTO(core_types_close) struct core_types types = { .fd = -1 };
	AUTO(maps_release) struct maps_bpf *shared = maps_bpf__open_and_load();
	int err = shared ? core_types_open(&types) : -errno;
	LIBBPF_OPTS(bpf_object_open_opts, how, .btf_custom_path = types.path.text);

	if (err)
		return err;
	observer->bpf = watch_bpf__open_opts(&how);
	if (!observer->bpf)
		return -errno;
	watch_object_configure(observer->bpf);
	err = maps_share(observer->bpf->obj, shared);

	if (!err && use == OBSERVER_FOLLOWS) {
		observer->hooks = hooks_bpf__open_opts(&how);
		err = observer->hooks ? maps_share(observer->hooks->obj, shared) : -errno;
	}
	/* Both objects take their kernel types from one header, and the iterators use them all. */
	return err ?: core_types_fill(&types, observer->bpf->obj) ?: objects_load(observer);
}

static int iterator_attach(struct bpf_link **link, const struct bpf_program *program)
{
	*link = bpf_program__attach_iter(program, NULL);
	return *link ? 0 : -errno;
}

int observer_open(struct observer **opened, enum observer_use use)
{
	struct observer *observer;
	int err = rights_check_btf();

	if (err)
		return err;
	rights_quieten_libbpf();
	observer = NEW(struct observer);
	err = objects_open(observer, use);
	/* Parsing the kernel's BTF took several times the memory that we need from here on. */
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
	hooks_bpf__destroy((*observer)->hooks);
	watch_bpf__destroy((*observer)->bpf);
	vector_free(&(*observer)->watches);
	free(*observer);
	*observer = NULL;
}
