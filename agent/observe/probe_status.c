// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sums up a target's libraries and probes for the report. */
#include <string.h>

#include "observe/probe_set.h"
#include "sys/rights.h"

struct tally {
	const struct tls_file *readable; /* of the process in most need */
	const struct tls_file *unreadable; /* likewise */
	enum tls_need readable_need;
	enum tls_need unreadable_need;
	const char *why_unreadable;
	const struct probes *hindered;
	uint32_t probed;
	bool is_surveyed;
	bool is_attaching;
	bool lacks_room;
	bool edits;
	bool cannot_edit;
	bool serves_grpc;
};

static void tally_file(struct tally *tally, const struct probes *probes,
		       const struct tls_file *file)
{
	const char *why_unreadable = probes_unreadable(probes, file);
	enum tls_need need = probes->process.need;

	if (probes_can_read(probes, file) && (!tally->readable || need > tally->readable_need)) {
		tally->readable = file;
		tally->readable_need = need;
	}
	if (why_unreadable && (!tally->unreadable || need > tally->unreadable_need)) {
		tally->unreadable = file;
		tally->unreadable_need = need;
		tally->why_unreadable = why_unreadable;
	}
}

static void tally_process(struct tally *tally, const struct probe_set *set,
			  const struct probe_kit *kit, const struct probes *probes)
{
	bool waits = probe_set_wants(set, probes), has_room = probe_set_has_room(kit, probes);

	vector_each(file, &probes->files) {
		tally_file(tally, probes, *file);
		tally->serves_grpc |= probes->process.serves && (*file)->library.serves_grpc;
	}
	if (probes->obstacle)
		tally->hindered = probes;
	tally->probed += probes->read.count > 0;
	tally->is_surveyed |= probes->is_surveyed;
	tally->is_attaching |= waits && has_room;
	tally->lacks_room |= waits && !has_room;
	tally->edits |= probes->edited.count > 0;
	tally->cannot_edit |= probes->cannot_edit;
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
		reason_set(status, tally->why_unreadable, 0);
	else if (tally->unreadable)
		snprintf(status->reason, sizeof(status->reason), "it also has %s: %s",
			 tls_kind_name(tally->unreadable->library.kind), tally->why_unreadable);
}

static enum tls_state state_of(const struct tally *tally)
{
	if (tally->probed)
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

	vector_each(probes, &set->processes)
		tally_process(&tally, set, kit, probes);
	status.state = state_of(&tally);
	status.probed_processes = tally.probed;
	status.is_attaching = tally.is_attaching;
	status.is_announcing = set->mode == TLS_ANNOUNCE && tally.edits;
	status.serves_grpc = tally.serves_grpc;
	status_explain(&status, &tally);

	named = tally.readable ?: tally.unreadable;
	if (!named)
		return status;
	status.library = tls_kind_name(named->library.kind);
	snprintf(status.version, sizeof(status.version), "%s", named->library.version);
	status.uneditable = tally.readable ? named->library.uneditable : tally.why_unreadable;
	if (tally.cannot_edit && !status.uneditable)
		status.uneditable = (kit->editor_error ? rights_edit_obstacle() : NULL) ?:
					    "the probes that edit cannot be attached";
	return status;
}
