// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sums up a target's libraries and probes for the report. */
#include <string.h>

#include "observe/probe_set.h"

struct tally {
	const struct tls_file *readable; /* of the process in most need */
	const struct tls_file *unreadable; /* likewise */
	enum tls_need readable_need;
	enum tls_need unreadable_need;
	const struct probes *hindered;
	bool is_surveyed;
	bool is_attaching;
	bool lacks_room;
	bool cannot_edit;
};

static void tally_file(struct tally *tally, const struct tls_file *file, enum tls_need need)
{
	if (tls_file_is_readable(file) && (!tally->readable || need > tally->readable_need)) {
		tally->readable = file;
		tally->readable_need = need;
	}
	if (file->library.kind != TLS_KIND_NONE && file->library.unreadable &&
	    (!tally->unreadable || need > tally->unreadable_need)) {
		tally->unreadable = file;
		tally->unreadable_need = need;
	}
}

static void reason_set(struct tls_status *status, const char *reason, int error)
{
	snprintf(status->reason, sizeof(status->reason), "%s%s%s", reason, error ? ": " : "",
		 error ? strerrordesc_np(-error) : "");
}

static void status_explain(struct tls_status *status, const struct tally *tally)
{
	if (tally->hindered)
		reason_set(status, tally->hindered->obstacle, tally->hindered->error);
	else if (tally->lacks_room)
		reason_set(status, "too many processes are probed already", 0);
	else if (tally->unreadable && !tally->readable)
		reason_set(status, tally->unreadable->library.unreadable, 0);
	else if (tally->unreadable)
		snprintf(status->reason, sizeof(status->reason), "it also has %s: %s",
			 tls_kind_name(tally->unreadable->library.kind),
			 tally->unreadable->library.unreadable);
}

static enum tls_state state_of(const struct tally *tally, uint32_t probed_processes)
{
	if (probed_processes)
		return TLS_STATE_READING;
	if (tally->is_attaching)
		return TLS_STATE_ATTACHING;
	if (tally->readable)
		return tally->hindered || tally->lacks_room ? TLS_STATE_FAILED : TLS_STATE_READABLE;
	if (tally->unreadable || tally->hindered)
		return TLS_STATE_UNREADABLE;
	return tally->is_surveyed ? TLS_STATE_NO_LIBRARY : TLS_STATE_UNSURVEYED;
}

struct tls_status probe_set_status(const struct probe_set *set, const struct probe_kit *kit)
{
	struct tls_status status = {};
	struct tally tally = {};
	const struct tls_file *named;

	vector_each(probes, &set->processes) {
		vector_each(file, &probes->files) {
			tally_file(&tally, *file, probes->process.need);
			status.serves_grpc |=
				probes->process.serves && (*file)->library.serves_grpc;
		}
		if (probe_set_wants(set, probes))
			*(probe_set_has_room(kit, probes) ? &tally.is_attaching :
							    &tally.lacks_room) = true;
		tally.hindered = probes->obstacle ? probes : tally.hindered;
		tally.is_surveyed |= probes->is_surveyed;
		tally.cannot_edit |= probes->cannot_edit;
		status.probed_processes += probes->read.count > 0;
		status.is_announcing |= set->mode == TLS_ANNOUNCE && probes->edited.count;
	}
	status.state = state_of(&tally, status.probed_processes);
	status_explain(&status, &tally);

	named = tally.readable ?: tally.unreadable;
	if (!named)
		return status;
	status.library = tls_kind_name(named->library.kind);
	snprintf(status.version, sizeof(status.version), "%s", named->library.version);
	status.uneditable = named->library.uneditable;
	if (tally.cannot_edit && !status.uneditable)
		status.uneditable = kit->editor_error ?
					    "the kernel refuses programs that write to a process, "
					    "as it does under lockdown" :
					    "the probes that edit cannot be attached";
	return status;
}
