// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks the clients of open connections to leave, and reports those that cannot be told. */
#include "drain/drain_private.h"
#include "gate/goaway.h"
#include "gate/lingerers.h"

#define FREEZES_FAILED_MAX 5
#define FIRST_EDITS_NS SECOND_NS

static void goaway_offer(struct drain *drain)
{
	struct notifying *notifying = &drain->notifying;
	int err;

	/* A thread in disk I/O cannot freeze, and would keep the others frozen until we gave up. */
	if (!target_findings(drain->target)->boundaries.count ||
	    clock_now_ns() < notifying->goaway_due_ns ||
	    drain->report.seen.counts.work[WORK_SYSCALL])
		return;
	notifying->goaway_gap_ns = goaway_gap_ns(notifying->goaway_gap_ns);
	err = goaway_send(drain->target);
	notifying->goaway_due_ns = clock_now_ns() + notifying->goaway_gap_ns;
	notifying->freezes_failed = err == -EAGAIN ? notifying->freezes_failed + 1 : 0;
	if (err && (err != -EAGAIN || notifying->freezes_failed == FREEZES_FAILED_MAX)) {
		drain_warn(drain, WARNING_UNANNOUNCED, failure_text());
		notifying->goaway_due_ns = FOREVER;
	}
}

void notify_clients_begin(struct drain *drain, const struct options *options)
{
	if (options->no_announce)
		target_stop_announcing(drain->target);
	else if ((!options->now || target_is_announcing(drain->target)) &&
		 target_announce(drain->target, options->gate == GATE_OPEN))
		drain_warn(drain, WARNING_UNANNOUNCED, failure_text());
}

void notify_warn_of_unannounced(struct drain *drain)
{
	static const char *const reasons[UNANNOUNCED_REASONS] = {
		[UNANNOUNCED_OPAQUE] = "their protocol is encrypted or unknown",
		[UNANNOUNCED_NO_ROOM] = ("nothing in their responses can be safely overwritten "
					 "with `Connection: close`"),
		[UNANNOUNCED_CHALLENGE] = "that would break their authentication",
		[UNANNOUNCED_UPLOAD] = "that could cut an upload short",
		[UNANNOUNCED_1_0] = "they speak HTTP/1.0, and the gate is open",
		[UNANNOUNCED_PIPELINE] = "they always have another request waiting",
		[UNANNOUNCED_DOUBTED] =
			"it is not yet certain where their responses begin, so none is edited",
		[UNANNOUNCED_STAYS] = "they were told, and take no notice",
		[UNANNOUNCED_NO_WAY] = "their protocol has no way to say it",
		[UNANNOUNCED_IN_TLS] =
			"their protocol is encrypted, and --tls announce is not in force",
		[UNANNOUNCED_NO_COPY] = ("the TLS library has no copy to edit, as with Go's CBC "
					 "ciphers, or its TLS 1.2 under lockdown"),
		[UNANNOUNCED_CIPHER] = "their TLS cipher is not an AEAD, as CBC ciphers are not",
		[UNANNOUNCED_FAULT] = "the TLS library's buffer could not be written",
		[UNANNOUNCED_TORN] = "an edit inside TLS could be neither finished nor undone",
		[UNANNOUNCED_UNTRACED] = ("under lockdown that takes ptrace and a free signal, and "
					  "the service may have a debugger, or catch both SIGURG "
					  "and SIGWINCH"),
	};
	const struct snapshot *seen = &drain->report.seen;
	const struct counts *counts = &seen->counts;
	struct string advised;
	const char *reason;

	if (!counts->unannounced || counts->unannounced_reason >= UNANNOUNCED_REASONS)
		return;
	reason = reasons[counts->unannounced_reason];
	/* The kernel knows only that no probe saw a copy. There may have been no such probe. */
	if (counts->unannounced_reason == UNANNOUNCED_NO_COPY && seen->tls.uneditable)
		reason = seen->tls.uneditable;
	if (counts->unannounced_reason == UNANNOUNCED_IN_TLS) {
		advised = string_format("%s. %s", reason, probing_advise(drain).text);
		reason = advised.text;
	}
	drain_warn(drain, WARNING_UNANNOUNCED,
		   string_format("clients of port %u could not be told to leave: %s",
				 counts->unannounced_port, reason)
			   .text);
}

/* A client is read from its next request on, and told in the response to that or a later one. */
static bool probes_may_yet_tell(struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;

	if (seen->tls.is_attaching && drain->terms.options->tls == TLS_ANNOUNCE)
		drain->notifying.attaching_ns = seen->taken_ns;
	return seen->tls.state == TLS_STATE_ATTACHING ||
	       seen->taken_ns < drain->notifying.attaching_ns + FIRST_EDITS_NS;
}

static bool clients_are_being_told(const struct drain *drain)
{
	return target_is_announcing(drain->target) && !drain->report.seen.counts.unannounced;
}

void notify_clients_step(struct drain *drain)
{
	struct drain_report *report = &drain->report;

	if (target_is_announcing(drain->target)) {
		if (target_announce(drain->target, report->options->gate == GATE_OPEN))
			drain_warn(drain, WARNING_UNANNOUNCED, failure_text());
		if (lingerers_close(drain->target))
			drain_warn(drain, WARNING_UNANNOUNCED, failure_text());
		goaway_offer(drain);
	}
	drain->notifying.first_sample_ns =
		drain->notifying.first_sample_ns ?: report->seen.taken_ns;
	/* Following the hint, --protocol request-reply, would cut a transaction or a transfer. */
	if (report->seen.may_not_take_turns)
		report->no_pause_port = 0;
	if (drain->notifying.found_no_pause || probes_may_yet_tell(drain) ||
	    clients_are_being_told(drain) ||
	    !clients_keep_asking(&report->seen, &drain->judge, drain->notifying.first_sample_ns))
		return;

	drain->notifying.found_no_pause = true;
	/* The warning comes first, as it may name a better cure than the hint's. */
	notify_warn_of_unannounced(drain);
	drain_emit_warnings(drain);
	/* A single client that keeps asking may be in one long transaction, so give no hint. */
	if (!report->seen.may_not_take_turns && report->seen.many_repeat) {
		report->no_pause_port = report->seen.repeating_port;
		drain_emit(drain, EVENT_NO_PAUSE);
	}
}
