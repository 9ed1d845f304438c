// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/work_words.h"

#include <arpa/inet.h>
#include <string.h>

#include "policy/syscalls.h"

#define PROCESSES_NAMED_MAX 3

static const struct {
	const char *key;
	const char *noun;
} kinds[WORK_KINDS] = {
	[WORK_REQUEST] = { "request", "request" },
	[WORK_RESPONSE] = { "response", "undelivered response" },
	[WORK_QUEUED] = { "queued", "queued connection" },
	[WORK_HANDSHAKE] = { "handshake", "handshake" },
	[WORK_UNIX] = { "unix", "Unix connection" },
	[WORK_UPLOAD] = { "upload", "upload" },
	[WORK_SYSCALL] = { "syscall", "syscall" },
	[WORK_UNVERIFIED] = { "unverified", "unverified connection" },
	[WORK_STREAM] = { "stream", "stream" },
	[WORK_CPU] = { "cpu", "busy process" },
	[WORK_WRITE] = { "write", "file write" },
	[WORK_CHILD] = { "child", "child process" },
	[WORK_UPSTREAM] = { "upstream", "outbound request" },
	[WORK_SLEEP] = { "sleep", "sleeper" },
	[WORK_BUSY_FILE] = { "busy-file", "busy file" },
	[WORK_CONSUMER] = { "consumer", "broker connection" },
	[WORK_TRANSACTION] = { "transaction", "transaction" },
	[WORK_DATAGRAM] = { "datagram", "datagram" },
};

const char *blocker_kind(const struct found_work *work)
{
	return kinds[work->kind].key;
}

struct string endpoint_string(const struct endpoint *at)
{
	char address[INET6_ADDRSTRLEN];

	if (endpoint_is_v4(at))
		inet_ntop(AF_INET, &at->addr[3], address, sizeof(address));
	else
		inet_ntop(AF_INET6, at->addr, address, sizeof(address));
	if (!at->port)
		return string_format("%s", address);
	return string_format(endpoint_is_v4(at) ? "%s:%u" : "[%s]:%u", address, at->port);
}

struct connection_words blocker_connection(const struct found_work *work)
{
	static const char *const protocols[PROTOCOLS] = { [PROTOCOL_UNKNOWN] = "",
							  [PROTOCOL_ENCRYPTED] = "TLS",
							  [PROTOCOL_UDP] = "UDP",
#define LABEL(id, name, label, ...) [PROTOCOL_##id] = (label),
							  FOR_EACH_PROTOCOL(LABEL)
#undef LABEL
	};
	struct connection_words words = {
		.protocol = protocols[work->protocol % PROTOCOLS],
		.layer = work->is_in_tls && work->protocol != PROTOCOL_ENCRYPTED ? " in TLS" : "",
	};
	const char *space = work->protocol && !work->pid ? strchr(work->name, ' ') : NULL;

	if (work->peer.port)
		words.peer = endpoint_string(&work->peer);
	if (space) {
		words.method = string_format("%.*s", (int)(space - work->name), work->name);
		words.path = string_format("%s", space + 1);
	}
	return words;
}

const char *blocker_syscall(const struct found_work *work)
{
	int nr = work->kind == WORK_SYSCALL ? work->syscall : -1;

	return nr >= 0 && nr < SYSCALLS_MAX ? syscall_table[nr].name : NULL;
}

static struct string syscall_string(const struct found_work *work)
{
	int nr = work->syscall;
	const char *name = blocker_syscall(work);

	if (name && *work->name)
		return string_format("%s(%.*s)", name, (int)sizeof(work->name), work->name);
	if (name)
		return string_format("%s", name);
	return nr < 0 ? string_format("uninterruptible sleep") : string_format("syscall %d", nr);
}

static bool work_is_named_by_thread(const struct found_work *work)
{
	return work->kind == WORK_CPU || work->kind == WORK_WRITE || work->kind == WORK_CHILD ||
	       work->kind == WORK_UPSTREAM || work->kind == WORK_SLEEP ||
	       work->kind == WORK_CONSUMER || (work->kind == WORK_TRANSACTION && work->pid);
}

struct string blocker_who(const struct found_work *work)
{
	int name_bytes = sizeof(work->name);

	if (work->kind == WORK_SYSCALL)
		return string_format("%.*s[%u] in %s", (int)sizeof(work->comm), work->comm,
				     work->pid, syscall_string(work).text);
	if (work->kind == WORK_BUSY_FILE)
		return string_format("%.*s", name_bytes, work->name);
	if (work->kind == WORK_CONSUMER && !work->pid)
		return string_format("%.*s %s", name_bytes, work->name,
				     endpoint_string(&work->peer).text);
	if (work_is_named_by_thread(work))
		return string_format("%.*s[%u] %.*s%s%s", (int)sizeof(work->comm), work->comm,
				     work->pid, name_bytes, work->name, work->peer.port ? " " : "",
				     work->peer.port ? endpoint_string(&work->peer).text : "");
	if (work->kind == WORK_UPLOAD)
		return string_format(":%u -> %s", work->local.port,
				     endpoint_string(&work->peer).text);
	if (work->peer.port)
		return string_format("%s -> :%u", endpoint_string(&work->peer).text,
				     work->local.port);
	if (work->protocol == PROTOCOL_UDP)
		return string_format("any client -> :%u", work->local.port);
	if (work->local.port)
		return string_format("clients with SYN cookies -> :%u", work->local.port);
	if (work->pid)
		return string_format("pid %u -> %.*s", work->pid, name_bytes, work->name);
	if (work->kind == WORK_UNVERIFIED || work->kind == WORK_DATAGRAM)
		return string_format("%.*s", name_bytes, work->name);
	return string_format("%s -> %.*s", counted(work->count, "client").text, name_bytes,
			     work->name);
}

static void list_add(struct string *list, const char *item)
{
	*list = string_format("%s%s%s", list->text, *list->text ? ", " : "", item);
}

struct string inflight_string(const struct snapshot *seen)
{
	struct string list = {};

	for (int kind = 0; kind < WORK_KINDS; kind++)
		if (seen->counts.work[kind])
			list_add(&list, counted(seen->counts.work[kind], kinds[kind].noun).text);
	return list;
}

struct string blind_spots_string(const struct counts *counts)
{
	static const char *const nouns[BLIND_SPOTS] = {
		[BLIND_TCP] = "quiet connection",
		[BLIND_UNIX] = "quiet Unix connection",
		[BLIND_UDP] = "UDP socket",
		[BLIND_IO_URING] = "io_uring",
	};
	struct string list = {};

	for (int spot = 0; spot < BLIND_SPOTS; spot++)
		if (counts->blind[spot])
			list_add(&list, counted(counts->blind[spot], nouns[spot]).text);
	return list;
}

struct string unverified_string(const struct snapshot *seen)
{
	return blind_spots_string(&seen->counts);
}

struct string process_list_string(const struct process_list *processes)
{
	struct string list = {};

	for (size_t i = 0; i < processes->count && i < PROCESSES_NAMED_MAX; i++)
		list_add(&list,
			 string_format("%s[%d]", processes->items[i].comm, processes->items[i].pid)
				 .text);
	if (processes->count > PROCESSES_NAMED_MAX)
		return string_format("%s and %zu more", list.text,
				     processes->count - PROCESSES_NAMED_MAX);
	return processes->count ? list : string_format("nobody");
}
