// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/unread.h"

struct string tls_library_string(const struct tls_status *tls)
{
	return string_format("%s%s%s", tls->library ?: "", tls->library && *tls->version ? " " : "",
			     tls->library ? tls->version : "");
}

struct string unread_library_string(const struct drain_report *report)
{
	const struct tls_status *tls = &report->seen.tls;
	struct string library = tls_library_string(tls);

	if (report->options->tls == TLS_OFF)
		return string_format("the drain ran with --tls off");
	if (tls->state == TLS_STATE_UNREADABLE)
		return string_format("%s cannot be read: %s", tls->library ? library.text : "TLS",
				     tls->reason);
	if (tls->state == TLS_STATE_FAILED)
		return string_format("%s could not be probed: %s", library.text, tls->reason);
	if (tls->state == TLS_STATE_READING && *tls->reason)
		return string_format("not every process is probed: %s", tls->reason);
	return (struct string){};
}

static struct string encrypted_string(const struct drain_report *report)
{
	struct string cause = unread_library_string(report);

	if (*cause.text)
		return cause;
	switch (report->seen.tls.state) {
	case TLS_STATE_NO_LIBRARY:
		return string_format("no TLS library was found in the service");
	case TLS_STATE_READING:
		return string_format("the probes have not seen its plaintext, as when it has been "
				     "silent since they were attached");
	default:
		return string_format(report->options->now ? "--now leaves no time for probes" :
							    "the probes had not been attached yet");
	}
}

static bool work_is_inbound(const struct found_work *work)
{
	return work->peer.port && !work->pid &&
	       (work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE ||
		work->kind == WORK_UNVERIFIED);
}

/* Nothing shows whether such a connection is encrypted, but it may be if there is a library. */
static struct string unknown_string(const struct drain_report *report, bool is_silent)
{
	const char *fact =
		is_silent ? "it has been silent since the attach" : "it may be encrypted";
	struct string cause = unread_library_string(report);

	if (!report->seen.tls.library || (!is_silent && !*cause.text))
		return (struct string){};
	return string_format("%s%s%s", fact, *cause.text ? ", and " : "", cause.text);
}

struct string unread_work_string(const struct drain_report *report, const struct found_work *work)
{
	if (work->protocol == PROTOCOL_ENCRYPTED && work->is_in_tls)
		return string_format("what it speaks inside TLS was not recognised");
	/* Up to its first reply, a connection is with the parser of the handshake. */
	if (work->protocol == PROTOCOL_ENCRYPTED ||
	    (work->protocol == PROTOCOL_TLS && work->kind != WORK_HANDSHAKE))
		return encrypted_string(report);
	if (work->protocol == PROTOCOL_UNKNOWN && work_is_inbound(work))
		return unknown_string(report, work->is_silent);
	return (struct string){};
}
