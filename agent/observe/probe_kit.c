// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/probe_kit.h"

#include <malloc.h>

#include "base/duration.h"
#include "observe/tls_programs.h"

/* At each call that it probes, the kernel asks every probed process's filter in turn. */
#define PROCESSES_MAX 256
/* The kernel releases perf events one at a time, and each takes nearly a tenth of a second. */
#define PERF_LINKS_MAX 256

static int extras_load(void *context)
{
	struct probe_kit *kit = context;
	int err = tls_programs_load_extras(kit->programs, &kit->is_closing);

	malloc_trim(0);
	return err;
}

int probe_kit_load(struct probe_kit *kit)
{
	uint64_t began_ns = clock_now_ns();

	if (kit->programs || kit->load_error)
		return kit->load_error;
	kit->is_multi = uprobe_multi_works();
	kit->load_error = tls_programs_load(&kit->programs, kit->tracker, kit->is_multi);
	if (kit->load_error)
		return kit->load_error;
	link_store_open(&kit->store, kit->is_multi);
	probe_kit_note(kit, "loaded the TLS programs in %s, for %s",
		       duration_string(clock_now_ns() - began_ns).text,
		       kit->is_multi ? "uprobe_multi links" : "perf events");
	background_begin(&kit->extras_load, extras_load, kit);
	return 0;
}

int probe_kit_load_editor(struct probe_kit *kit)
{
	if (!kit->editor_error && tls_programs_fd(kit->programs, TLS_POINT_CIPHER_UPDATE) < 0)
		kit->editor_error = tls_programs_load_editor(kit->programs);
	return kit->editor_error ?: tls_programs_start_tracer(kit->programs);
}

void probe_kit_begin_announcing(struct probe_kit *kit)
{
	kit->announcers++;
	if (kit->programs)
		tls_programs_start_tracer(kit->programs);
}

/* A tracer lets threads go only by exiting, so the other targets get a new one. */
void probe_kit_end_announcing(struct probe_kit *kit)
{
	kit->announcers--;
	if (!kit->programs)
		return;
	tls_programs_stop_tracer(kit->programs);
	if (kit->announcers)
		tls_programs_start_tracer(kit->programs);
}

void probe_kit_close(struct probe_kit *kit)
{
	kit->is_closing = true;
	if (kit->programs)
		link_store_close(&kit->store);
	background_end(&kit->extras_load);
	tls_programs_free(&kit->programs);
	vector_free(&kit->notes);
}

int probe_kit_get(struct probe_kit *kit)
{
	int err = kit->processes ? 0 : tls_programs_trace(kit->programs, true);

	kit->processes += !err;
	return err;
}

void probe_kit_put(struct probe_kit *kit)
{
	if (!--kit->processes)
		tls_programs_trace(kit->programs, false);
}

bool probe_kit_has_room(const struct probe_kit *kit, bool holds_connection)
{
	unsigned int share = holds_connection ? 1 : 2;

	return kit->is_multi ? kit->processes < PROCESSES_MAX / share :
			       kit->links < PERF_LINKS_MAX / share;
}

enum uretprobe_safety probe_kit_safety(struct probe_kit *kit)
{
	static const char *const verdicts[] = {
		[URETPROBE_SAFE] = "pass seccomp filters",
		[URETPROBE_FILTERED] = "are stopped by seccomp filters",
		[URETPROBE_UNKNOWN] = "could not be tried under a seccomp filter",
	};

	if (kit->safety == URETPROBE_UNTRIED) {
		kit->safety = uretprobe_try(&kit->store, kit->is_multi);
		probe_kit_note(kit, "return probes %s", verdicts[kit->safety]);
	}
	return kit->safety;
}
