// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/json.h"

#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/signame.h"
#include "report/table.h"
#include "report/unread.h"
#include "report/words.h"

static void decimal_set(struct json_object *object, const char *key, double value)
{
	json_object_object_add(object, key,
			       json_object_new_double_s(value, string_format("%.3f", value).text));
}

static void known_set(struct json_object *object, const char *key, const char *text)
{
	if (text && *text)
		json_set_text(object, key, text);
}

static void particulars_set(struct json_object *blocker, const struct found_work *work)
{
	struct connection_words connection = blocker_connection(work);

	known_set(blocker, "peer", connection.peer.text);
	if (work->local.port)
		json_set_number(blocker, "port", work->local.port);
	known_set(blocker, "protocol", connection.protocol);
	if (work->is_in_tls)
		json_set_flag(blocker, "in_tls", true);
	known_set(blocker, "method", connection.method.text);
	known_set(blocker, "path", connection.path.text);
	if (work->pid)
		json_set_number(blocker, "pid", work->pid);
	known_set(blocker, "thread", string_format("%.*s", COMM_BYTES, work->comm).text);
	known_set(blocker, "syscall", blocker_syscall(work));
	if (work->kind == WORK_SYSCALL)
		known_set(blocker, "file",
			  string_format("%.*s", (int)sizeof(work->name), work->name).text);
}

static struct json_object *work_append(struct json_object *list, const struct found_work *work)
{
	struct json_object *blocker = json_append_object(list);

	json_set_text(blocker, "kind", blocker_kind(work));
	json_set_text(blocker, "who", blocker_who(work).text);
	decimal_set(blocker, "age", (double)work->age_ns / SECOND_NS);
	json_set_number(blocker, "count", work->count);
	particulars_set(blocker, work);
	return blocker;
}

/* `report` is NULL outside a drain, where nothing is expected to have been read. */
static void works_set(struct json_object *object, const char *key, const struct found_work *works,
		      size_t count, const struct drain_report *report)
{
	struct json_object *list = json_set_list(object, key);

	for (const struct found_work *work = works; work < works + count; work++) {
		struct json_object *blocker = work_append(list, work);

		if (report)
			known_set(blocker, "reason", unread_work_string(report, work).text);
	}
}

static void blockers_set(struct json_object *object, const char *key, const struct snapshot *seen,
			 const struct drain_report *report)
{
	works_set(object, key, seen->blockers, seen->blocker_count, report);
	works_set(object, "not_awaited", seen->nonblocking, seen->nonblocking_count, report);
	json_set_number(object, "unlisted", snapshot_unlisted(seen));
	json_set_number(object, "unverified", snapshot_unverified(seen));
	json_set_number(object, "streams", seen->counts.streams);
	json_set_text(object, "incomplete", seen->incomplete);
}

static void remark_set(struct json_object *object, const char *key, struct string remark)
{
	json_set_text(object, key, *remark.text ? remark.text : NULL);
}

struct json_object *json_ending(const struct drain_report *report)
{
	AUTO(works_free) struct works doubts = report_doubts(report);
	struct json_object *object = json_new(), *killed;

	json_set_text(object, "cgroup", report->cgroup);
	json_set_text(object, "outcome", outcome_names[report->outcome]);
	json_set_flag(object, "timed_out", report->timed_out);
	json_set_text(object, "reason", report->options->reason);
	json_set_number(object, "elapsed_ms", report->elapsed_ns / MS_NS);
	json_set_flag(object, "certain", !doubts.count);
	json_set_number(object, "lost", account_lost(&report->account));
	works_set(object, "doubts", doubts.items, doubts.count, report);
	blockers_set(object, "cut", &report->seen, report);
	killed = json_set_list(object, "killed");
	vector_each(process, &report->killed) {
		struct json_object *entry = json_append_object(killed);

		json_set_number(entry, "pid", process->pid);
		json_set_text(entry, "command", process->comm);
	}
	json_set_text(object, "signal",
		      report->signal && !report->by_systemd ? signal_name(report->signal).text :
							      NULL);
	json_set_text(object, "second_signal",
		      report->second_signal ? signal_name(report->second_signal).text : NULL);
	remark_set(object, "profile", report->profile);
	json_set_text(object, "tls_mode", tls_mode_names[report->options->tls]);
	remark_set(object, "tls_library", tls_library_string(&report->seen.tls));
	remark_set(object, "tls_unread", unread_library_string(report));
	json_set_flag(object, "by_systemd", report->by_systemd);
	json_set_flag(object, "exited", report->exited);
	json_set_flag(object, "ended_fetches", report->ended_fetches);
	json_set_flag(object, "gated", report->gated);
	json_object_object_add(object, "holder",
			       report->holder ? json_object_new_int(report->holder) : NULL);
	remark_set(object, "gate_leak", report->gate_leak);
	remark_set(object, "unannounced", report->warnings[WARNING_UNANNOUNCED]);
	remark_set(object, "consumer_warning", report->warnings[WARNING_CONSUMER]);
	remark_set(object, "runtime_warning", report->warnings[WARNING_RUNTIME]);
	remark_set(object, "hint", hint_string(report));
	return object;
}

static void losses_set(struct json_object *object, const struct account *account)
{
	struct json_object *cut = json_set_list(object, "cut");
	uint32_t unlisted = account_lost(account);

	vector_each(loss, &account->losses) {
		if (!account_counts(account, loss->kind))
			continue;
		json_set_flag(work_append(cut, &loss->work), "guessed", loss->kind == LOSS_GUESSED);
		unlisted -= MIN(unlisted, loss->work.count);
	}
	json_set_number(object, "unlisted", unlisted);
}

struct json_object *json_exit(const struct exit_report *report)
{
	const struct account *account = &report->account;
	AUTO(works_free)
	struct works doubts =
		account_doubts(account, &(struct snapshot){ .incomplete = report->incomplete },
			       &(struct process_list){});
	struct json_object *object = json_new();

	json_set_text(object, "event", "exit");
	json_set_text(object, "cgroup", report->cgroup);
	if (*report->pod->uid.text) {
		json_set_text(object, "pod", report->pod->uid.text);
		remark_set(object, "namespace", report->pod->namespace);
		remark_set(object, "name", report->pod->name);
		remark_set(object, "container", report->container);
	}
	json_set_text(object, "signal", report->signal ? signal_name(report->signal).text : NULL);
	json_set_number(object, "elapsed_ms",
			time_until(report->ended_ns, report->began_ns) / MS_NS);
	json_set_flag(object, "certain", !doubts.count && !account->loss_counts[LOSS_DOUBTED]);
	json_set_number(object, "lost", account_lost(account));
	json_set_number(object, "guessed", account->loss_counts[LOSS_GUESSED]);
	losses_set(object, account);
	works_set(object, "doubts", doubts.items, doubts.count, NULL);
	json_set_text(object, "incomplete", report->incomplete);
	return object;
}

struct json_object *json_status(const char *cgroup, const struct service_status *status,
				const struct snapshot *seen)
{
	struct json_object *object = json_new();

	json_set_text(object, "cgroup", cgroup);
	json_set_text(object, "state", state_names[status->state]);
	json_set_text(object, "reason", status->reason);
	remark_set(object, "profile", status->profile);
	if (status->state == STATE_DRAINING && status->left_ns != FOREVER)
		json_set_number(object, "left_ms", status->left_ns / MS_NS);
	json_set_number(object, "inflight", snapshot_inflight(seen));
	json_set_number(object, "requests", snapshot_requests(seen));
	json_set_number(object, "connections", seen->counts.connections);
	json_set_number(object, "syscalls", seen->counts.work[WORK_SYSCALL]);
	json_set_number(object, "processes", seen->counts.processes);
	json_set_number(object, "idle", seen->counts.idle);
	decimal_set(object, "oldest", (double)snapshot_oldest_request_ns(seen) / SECOND_NS);
	blockers_set(object, "blockers", seen, NULL);
	return object;
}

struct json_object *json_service_stats(const struct service_stats *service)
{
	struct json_object *object =
		json_status(service->cgroup, &service->status, service_stats_snapshot(service));

	json_set_text(object, "name", table_name(service).text);
	if (service->counts_replies) {
		decimal_set(object, "rate", service->rate);
		json_set_number(object, "requests_total", service->replies);
	} else {
		json_set_text(object, "rate", NULL);
		json_set_text(object, "requests_total", NULL);
	}
	return object;
}
