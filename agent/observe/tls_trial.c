// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/tls_trial.h"

#include <string.h>

#include "base/auto.h"
#include "observe/observer_private.h"
#include "observe/probe_kit.h"
#include "sys/rights.h"
#include "sys/uprobe_trial.h"

struct tls_trial {
	struct probe_kit kit;
};

static int probe_try(struct probe_kit *kit)
{
	int err = probe_kit_get(kit);

	if (err)
		return fail(err, "cannot attach the tracepoints that find a session's socket: %s",
			    strerror(-err));
	probe_kit_put(kit);
	return uprobe_try(&kit->store, kit->is_multi);
}

int tls_trial_read(struct tls_trial **made, struct observer *observer)
{
	const char *obstacle = rights_probe_obstacle();
	struct probe_kit *kit;
	int err;

	*made = NEW(struct tls_trial);
	kit = &(*made)->kit;
	kit->tracker = observer->tracker;
	err = probe_kit_load(kit) ?: background_end(&kit->extras_load);
	err = err ? rights_explain_load(err, "load the programs that read TLS") : probe_try(kit);
	return err && obstacle ? fail(err, "%s", obstacle) : err;
}

int tls_trial_return(struct tls_trial *trial)
{
	if (probe_kit_safety(&trial->kit) != URETPROBE_FILTERED)
		return 0;
	return fail(-EPERM, "only Go is read, as this kernel lets a seccomp filter kill a process "
			    "that has a return probe");
}

int tls_trial_load_editor(struct tls_trial *trial)
{
	int err = probe_kit_load_editor(&trial->kit);
	const char *obstacle = err ? rights_edit_obstacle() : NULL;

	if (obstacle)
		return fail(err, "%s", obstacle);
	return err ? rights_explain_load(err, "load the program that edits inside TLS") : 0;
}

void tls_trial_free(struct tls_trial **freed)
{
	if (*freed)
		probe_kit_close(&(*freed)->kit);
	free(*freed);
	*freed = NULL;
}
