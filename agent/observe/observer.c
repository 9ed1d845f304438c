// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <bpf/bpf.h>
#include <malloc.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "base/auto.h"
#include "base/text.h"
#include "observe/objects.h"
#include "observe/observer_private.h"
#include "observe/parsers.h"
#include "observe/prober.h"
#include "policy/syscalls.h"
#include "sys/rights.h"

#include "maps.skel.h"

static void maps_release(struct maps_bpf **shared)
{
	maps_bpf__destroy(*shared);
}

static void scan_object_configure(struct scan_bpf *bpf)
{
	struct timespec jiffy;

	/* The coarse clock ticks once a jiffy; CONFIG_HZ would need the kernel's config file. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	bpf->rodata->jiffy_ns = jiffy.tv_nsec;
	bpf->rodata->page_shift = __builtin_ctz(getpagesize());
	/* Physical addresses have holes, so they reach further than the memory does. */
	bpf->rodata->memory_gigabytes = 2 * (get_phys_pages() * getpagesize() >> 30) + 4;
	for (int nr = 0; nr < SYSCALLS_MAX; nr++)
		bpf->rodata->syscall_classes[nr] = syscall_table[nr].class;
}

static int maps_load(void *shared)
{
	return maps_bpf__load(shared);
}

static int tracker_load(void *context)
{
	struct observer *observer = context;
	struct tracker_bpf *tracker = observer->tracker;
	int err = tracker_bpf__load(tracker);

	/* If its probe for mmapable arrays fails, libbpf loads the object but leaves bss NULL. */
	if (!err && !tracker->bss)
		err = -ENOMEM;
	err = err ?: shortcut_start(observer);
	return err ?: parsers_load(packet_source(tracker), ROLE_CORE, &observer->is_closing);
}

static int extra_parsers_load(void *context)
{
	struct observer *observer = context;
	int err = parsers_load(packet_source(observer->tracker), ROLE_EXTRA, &observer->is_closing);

	observer->has_all_parsers = !err && !observer->is_closing;
	pages_evict(observer->bpf->skeleton->data, observer->bpf->skeleton->data_sz);
	pages_evict(observer->tracker->skeleton->data, observer->tracker->skeleton->data_sz);
	parsers_evict();
	malloc_trim(0);
	return err;
}

/* The gate cannot close before this is done, so the slow steps run two at a time. */
static int objects_load(struct observer *observer)
{
	AUTO(maps_release) struct maps_bpf *shared = maps_bpf__open();
	struct background maps;
	int err;

	if (!shared)
		return -errno;
	background_begin(&maps, maps_load, shared);
	/* Both objects take their kernel types from one header, and the iterators use them all. */
	err = core_types_fill(&observer->types, observer->bpf->obj);
	err = background_end(&maps) ?: err ?: object_share_maps(observer->bpf->obj, shared->obj);
	if (!err && observer->tracker)
		err = object_share_maps(observer->tracker->obj, shared->obj);
	if (err)
		return err;

	if (observer->tracker)
		background_begin(&observer->tracker_load, tracker_load, observer);
	return scan_bpf__load(observer->bpf) ?: observer->bpf->bss ? 0 : -ENOMEM;
}

static int objects_open(struct observer *observer, enum observer_use use)
{
	int err = core_types_open(&observer->types);
	LIBBPF_OPTS(bpf_object_open_opts, how, .btf_custom_path = observer->types.path.text);

	if (err)
		return err;
	observer->bpf = scan_bpf__open_opts(&how);
	if (observer->bpf && use != OBSERVER_SAMPLES)
		observer->tracker = tracker_bpf__open_opts(&how);
	if (!observer->bpf || (use != OBSERVER_SAMPLES && !observer->tracker))
		return -errno;
	/* A drain has no use for it, and would wait for the verifier. */
	if (observer->tracker && use != OBSERVER_WATCHES)
		shortcut_leave_out(observer->tracker);
	scan_object_configure(observer->bpf);
	return objects_load(observer);
}

static int iterator_attach(struct bpf_link **link, const struct bpf_program *program)
{
	*link = bpf_program__attach_iter(program, NULL);
	return *link ? 0 : -errno;
}

int observer_await_tracker(struct observer *observer)
{
	int err = background_end(&observer->tracker_load);

	if (observer->types.fd >= 0) {
		core_types_close(&observer->types);
		/* Give back the memory that parsing the kernel's BTF took. */
		malloc_trim(0);
		if (!err && observer->tracker)
			background_begin(&observer->extras_load, extra_parsers_load, observer);
	}
	return err ? rights_explain_load(err, "load BPF programs") : 0;
}

static int observer_await_parsers(struct observer *observer)
{
	int err = observer_await_tracker(observer);

	if (err)
		return err;
	err = background_end(&observer->extras_load);
	return err ? rights_explain_load(err, "load BPF programs") : 0;
}

void observer_warn_of_parsers(struct observer *observer)
{
	if (!observer->extras_load.error || observer->has_warned)
		return;
	observer->has_warned = true;
	log_note(
		"warning: a protocol's parser could not be loaded, so its requests are guessed at. "
		"See `ebbtide doctor`.");
}

int observer_open(struct observer **opened, enum observer_use use)
{
	struct observer *observer;
	int err = rights_check_btf();

	if (err)
		return err;
	rights_quieten_libbpf();
	observer = NEW(struct observer);
	observer->types.fd = -1;
	detacher_init(&observer->detacher);
	err = objects_open(observer, use);
	if (!err && use != OBSERVER_TRACKS_SOON)
		err = observer_await_parsers(observer);
	if (!err)
		err = iterator_attach(&observer->bpf->links.scan_tasks,
				      observer->bpf->progs.scan_tasks);
	if (!err)
		err = iterator_attach(&observer->bpf->links.scan_tcp,
				      observer->bpf->progs.scan_tcp);
	if (err) {
		observer_close(&observer);
		return rights_explain_load(err, "load BPF programs");
	}
	log_debug("loaded the BPF programs that take samples");
	*opened = observer;
	return 0;
}

void observer_close(struct observer **observer)
{
	if (!*observer)
		return;
	(*observer)->is_closing = true;
	background_end(&(*observer)->tracker_load);
	background_end(&(*observer)->extras_load);
	core_types_close(&(*observer)->types);
	if ((*observer)->prober)
		prober_stop(&(*observer)->prober, &(*observer)->tracker);
	shortcut_stop(*observer);
	tracker_bpf__destroy((*observer)->tracker);
	scan_bpf__destroy((*observer)->bpf);
	detacher_destroy(&(*observer)->detacher);
	vector_free(&(*observer)->targets);
	vector_free(&(*observer)->cgroup_links);
	vector_free(&(*observer)->tc_links);
	free(*observer);
	*observer = NULL;
}
