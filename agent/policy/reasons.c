// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/reasons.h"

#include <string.h>

#include "policy/work_words.h"

#define WORD_BYTES_MAX 16
/* This keeps the likes of v2 and 42. */
#define TINY_SEGMENT_BYTES_MAX 3

#define COUNTS "counts, as "
#define GUESSED "counts on a guess, as "
#define SPARED "does not count, as "
#define DOUBTED "does not count, but is in doubt, as "

/* clang-format off */
static const char *const conn_reasons[CONN_REASONS] = {
	[REASON_IDLE] = SPARED "it is idle: the client is owed nothing",
	[REASON_NEVER_SPOKE] = SPARED "neither side has sent anything",
	[REASON_CLOSING] = SPARED "the service has closed it, and has nothing left to deliver",
	[REASON_RECALLED_IDLE] = SPARED "the last reply on it said that no transaction is open",
	[REASON_PARKED] = SPARED "the client only waits for an event, as in a blocking pop",
	[REASON_IGNORED_ADDRESS] = SPARED "--ignore-port or --ignore-peer matches it",
	[REASON_IGNORED_SOCKET] = SPARED "--ignore-comm names its process, or --ignore-path its upgrade",
	[REASON_IGNORED_PATH] = SPARED "--ignore-path matches its latest request",
	[REASON_IGNORED_AGENT] = SPARED "its latest request is a known health checker's, or matches --ignore-agent",
	[REASON_WAKE_UP_PIPE] = SPARED "the service seems to use it only to wake itself",
	[REASON_QUIET_STREAM] = SPARED "it is a stream that is quiet, or has had its time of --streams",
	[REASON_IDLE_FEED] = SPARED "its reply looks like a feed that only sends heartbeats",
	[REASON_QUIET_UNREAD] = DOUBTED "it cannot be read; it is quiet, and the service spoke last",
	[REASON_QUIET_SINCE_ATTACH] = DOUBTED "its traffic was not seen; by TCP's timestamps, the service spoke last",
	[REASON_QUIET_JOINED] = DOUBTED "it is quiet, but its parser has not seen all that may be open",
	[REASON_ACKNOWLEDGEMENT_LAPSED] = DOUBTED "the client's last bytes got no reply for so long that they seem to need none",
	[REASON_PRESUMPTION_LAPSED] = DOUBTED "its one sign of work is older than --presume-busy",

	[REASON_REQUEST] = COUNTS "a request has no complete reply yet",
	[REASON_RESPONSE] = COUNTS "a reply has begun, and is not finished",
	[REASON_UNDELIVERED] = COUNTS "the client has not acknowledged all of a reply",
	[REASON_QUEUED] = COUNTS "it is in the accept queue",
	[REASON_TRANSACTION] = COUNTS "a transaction is open",
	[REASON_RECALLED_TRANSACTION] = COUNTS "the last reply on it said that a transaction is open",
	[REASON_STREAM] = COUNTS "it is a stream that carries data, or owes an answer",
	[REASON_WEBSOCKET_CLOSING] = COUNTS "it is a WebSocket that is about to be closed in good order",
	[REASON_UNVERIFIED_WAIT] = COUNTS "its state is unknown, and --unverified wait is in force",

	[REASON_CLIENT_SPOKE_LAST] = GUESSED "it cannot be read, and the client spoke last",
	[REASON_CLIENT_SPOKE_BEFORE_ATTACH] = GUESSED "its traffic was not seen; by TCP's timestamps, the client spoke last",
	[REASON_MAY_BE_ACKNOWLEDGEMENT] = GUESSED "the client spoke last, though that may have needed no reply",
	[REASON_REPLY_MAY_GO_ON] = GUESSED "it cannot be read, and the service was still sending at the timeout",
	[REASON_UNATTENDED] = GUESSED "no thread waits for its input, so one may be serving it",
	[REASON_PRESUMED] = GUESSED "it shows a sign of work, which counts for --presume-busy",
	[REASON_CLIENT_MAY_RESUME] = GUESSED "the client may be pausing between two steps of its work",
	[REASON_HIDDEN_CALL] = GUESSED "it may be HTTP/2 with a call that cannot be seen; --presume-busy limits this",
	[REASON_PRESUMED_TRANSACTION] = GUESSED "it leads to a database, cannot be read, and may be in a transaction",
	[REASON_CONVERSATION] = GUESSED "it carried data a moment ago, and nothing shows that the exchange is over",
};

static const struct {
	const char *noun;
	const char *holding;
	const char *listed;
} work_reasons[WORK_KINDS] = {
	[WORK_QUEUED] = { "accept queue", .holding = COUNTS "a client waits to be accepted" },
	[WORK_HANDSHAKE] = { "handshake", .holding = COUNTS "the client may believe that it is connected" },
	[WORK_UNIX] = { "Unix connection", .holding = GUESSED "it has bytes waiting, or has been quiet for less than --unix-busy" },
	[WORK_UPLOAD] = { "upload", .holding = COUNTS "it has bytes that it could not send yet" },
	[WORK_SYSCALL] = { "system call", .holding = COUNTS "the thread is in a call that does work" },
	[WORK_CPU] = { "CPU use", .holding = COUNTS "it is above --cpu-threshold" },
	[WORK_WRITE] = { "file write", .holding = COUNTS "the file does not look like a log",
		.listed = SPARED "it looks like housekeeping" },
	[WORK_CHILD] = { "child process", .holding = GUESSED "it looks like a job, and not like a part of the service",
		.listed = SPARED "it has been idle for longer than --max-sleep" },
	[WORK_UPSTREAM] = { "outbound connection", .holding = COUNTS "a job may be waiting for the peer",
		.listed = SPARED "it looks like a health check, or has waited for longer than --presume-busy" },
	[WORK_SLEEP] = { "sleep", .holding = GUESSED "it ends within --max-sleep of the last work, and may be a job's pause",
		.listed = SPARED "it ends later than --max-sleep allows, or looks like housekeeping" },
	[WORK_BUSY_FILE] = { "file", .holding = COUNTS "--busy-file names it, and it exists" },
	[WORK_CONSUMER] = { "broker connection", .holding = COUNTS "the worker may have a job, or may be given one",
		.listed = SPARED "it shows no sure or recent sign of a job" },
	[WORK_TRANSACTION] = { "outbound connection", .holding = COUNTS "a transaction is open" },
	[WORK_DATAGRAM] = { "datagram", .holding = COUNTS "it has not been read or answered" },
};
/* clang-format on */

const char *conn_reason_text(enum conn_reason reason)
{
	return conn_reasons[reason];
}

static bool segment_is_word(const char *segment, size_t bytes)
{
	return bytes <= WORD_BYTES_MAX && strspn(segment, "abcdefghijklmnopqrstuvwxyz._-") >= bytes;
}

struct string path_masked(const char *path)
{
	struct string masked = {};
	bool is_first = true;

	while (*path) {
		size_t bytes = strcspn(path, "/");
		bool is_tiny = bytes <= TINY_SEGMENT_BYTES_MAX, goes_on = path[bytes];
		bool is_plain = is_tiny || (is_first && segment_is_word(path, bytes));

		masked = string_format("%s%.*s%s", masked.text, is_plain ? (int)bytes : 1,
				       is_plain ? path : "*", goes_on ? "/" : "");
		is_first &= is_tiny;
		path += bytes + goes_on;
	}
	return masked;
}

/* The kernel knows that a rule has matched. The rules show which one it was. */
static const char *conn_reason_find(enum conn_reason reason, const struct endpoint *peer,
				    const struct rules *rules)
{
	if (reason == REASON_IGNORED_ADDRESS)
		return rules_ignore_peer(rules, peer) ? SPARED "--ignore-peer matches its client" :
							SPARED "--ignore-port matches its port";
	if (reason == REASON_IGNORED_AGENT && !rules->agents.given_bits)
		return SPARED "its latest request has the User-Agent of a known health checker";
	return conn_reasons[reason];
}

struct string conn_reason_string(const struct explained_conn *conn, const struct endpoint *peer,
				 const struct rules *rules)
{
	struct connection_words words = blocker_connection(&conn->work);
	const char *text = conn_reason_find(conn->reason, peer, rules);

	if (!*words.protocol)
		return string_format("%s", text);
	if (!*words.method.text)
		return string_format("%s (%s%s)", text, words.protocol, words.layer);
	return string_format("%s (%s%s, %s %s)", text, words.protocol, words.layer,
			     words.method.text, path_masked(words.path.text).text);
}

bool work_is_tcp_connection(const struct found_work *work)
{
	return work->peer.port && work->local.port && !work->pid &&
	       work->protocol != PROTOCOL_UDP && work->kind != WORK_HANDSHAKE &&
	       work->kind != WORK_UPLOAD && work->kind != WORK_DATAGRAM;
}

struct string work_topic(const struct found_work *work)
{
	const char *noun = work_reasons[work->kind].noun ?: blocker_kind(work);

	if (!*work->comm)
		return string_format("%s %s", noun, blocker_who(work).text);
	if (work->peer.port)
		return string_format("%s of %.*s[%u] to %s", noun, COMM_BYTES, work->comm,
				     work->pid, endpoint_string(&work->peer).text);
	if (work->kind == WORK_CHILD)
		return string_format("%s %.*s[%u]", noun, COMM_BYTES, work->comm, work->pid);
	return string_format("%s of %.*s[%u]", noun, COMM_BYTES, work->comm, work->pid);
}

const char *work_reason_text(const struct found_work *work, bool holds)
{
	if (holds)
		return work_reasons[work->kind].holding ?: GUESSED "it may be busy";
	return work_reasons[work->kind].listed ?: SPARED "nothing shows that it is work";
}
