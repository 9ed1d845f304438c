// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "monitor/audit.h"

#include <string.h>

#include "base/output.h"
#include "base/timer.h"
#include "monitor/exits.h"
#include "policy/layouts.h"
#include "policy/loss_ledger.h"
#include "report/json.h"

struct audited_service {
	struct audit *audit;
	struct target *target;
	bool is_released; /* the monitor has let go of the target, and we hold it open */
	bool has_exited; /* at least once */
	struct pod_name pod;
	struct workload *workload;
	struct exits exits;
	struct event *due;
};

struct audit {
	struct event_base *loop;
	struct auditor *auditor;
	struct event *readable;
	struct VECTOR(struct audited_service *) services;
	struct loss_ledger ledger;
	struct exit_totals totals;
};

static struct audited_service *service_find(const struct audit *audit, uint64_t target_id)
{
	vector_each(service, &audit->services)
		if (target_cgroup((*service)->target)->id == target_id)
			return *service;
	return NULL;
}

static void service_remove(struct audited_service *service)
{
	struct audit *audit = service->audit;

	auditor_remove(audit->auditor, target_cgroup(service->target)->id);
	/* Only an event tells us of a part that the kernel has state for. */
	auditor_read(audit->auditor);
	exits_free(&service->exits);
	vector_each(each, &audit->services)
		if (*each == service)
			vector_remove(&audit->services, each);
	if (service->is_released)
		target_close(&service->target);
	workload_leave(&service->workload, clock_now_ns());
	event_free(service->due);
	free(service);
}

static const char *target_blind_spot(const struct target *target)
{
	const struct findings *found = target_findings(target);

	if (found->has_unfollowed_sockets)
		return "some of its sockets were made in a cgroup that cannot be followed";
	return found->has_served_unix ? "requests on its Unix sockets are not counted" : NULL;
}

static void service_publish(void *context, struct exit_report *report)
{
	struct audited_service *service = context;
	struct audit *audit = service->audit;
	uint32_t lost = account_lost(&report->account);
	AUTO_JSON struct json_object *line = NULL;

	report->cgroup = target_cgroup(service->target)->name;
	report->pod = &service->pod;
	report->incomplete = report->incomplete ?: target_blind_spot(service->target);
	line = json_exit(report);
	output_line(STDOUT_FILENO, json_line(line));

	service->workload->exits++;
	service->workload->lost += lost;
	audit->totals.lost += loss_ledger_add(
		&audit->ledger, (struct loss_claim){ string_format("%s", report->cgroup), false,
						     report->began_ns, report->ended_ns, lost });
}

static void on_event(void *context, const struct audit_event *event)
{
	struct audit *audit = context;
	struct audited_service *service = service_find(audit, event->target);

	if (!service) {
		auditor_forget_part(audit->auditor, event->part);
		return;
	}
	exits_add(&service->exits, event);
	if (event->type != AUDIT_EMPTIED)
		return;
	service->has_exited |= event->part == event->target;
	timer_set(service->due, service->exits.due_ns);
}

static void service_report(struct audited_service *service)
{
	struct auditor *auditor = service->audit->auditor;
	int err = auditor_sweep(auditor, service->target);

	auditor_read(auditor);
	exits_report(&service->exits, err ? "its closed sockets could not be looked at" : NULL);
}

static void on_due(int fd, short what, void *context)
{
	struct audited_service *service = context;
	uint64_t target_id = target_cgroup(service->target)->id;

	(void)fd;
	(void)what;
	auditor_read(service->audit->auditor);
	if (service->exits.due_ns > clock_now_ns()) {
		timer_set(service->due, service->exits.due_ns);
		return;
	}
	if (service->exits.due_ns) {
		service_report(service);
	} else if (service->is_released && !service->has_exited) {
		exits_add(&service->exits,
			  &(struct audit_event){ target_id, target_id, AUDIT_EMPTIED,
						 .before.at_ns = clock_now_ns() });
		exits_report(&service->exits, "it exited before it was being watched");
	}
	if (service->is_released)
		service_remove(service);
}

static void on_readable(int fd, short what, void *context)
{
	const struct audit *audit = context;

	(void)fd;
	(void)what;
	auditor_read(audit->auditor);
}

/* A pod counts towards its workload. Any other service goes by its unit's or its cgroup's name. */
static void service_name(struct audited_service *service, const struct pod_name *pod)
{
	struct workloads *workloads = &service->audit->totals.workloads;
	const char *cgroup = target_cgroup(service->target)->name;
	struct string unit = layout_unit_name(cgroup);

	service->pod = *pod;
	workload_leave(&service->workload, clock_now_ns());
	if (*pod->uid.text)
		service->workload = workloads_enter(workloads, pod, clock_now_ns());
	else
		service->workload = workloads_enter_named(
			workloads, "", *unit.text ? unit.text : cgroup, clock_now_ns());
}

static struct audited_service *service_add(struct audit *audit, struct target *target, bool is_pod)
{
	const struct cgroup *group = target_cgroup(target);
	struct audited_service *service;

	if (auditor_add(audit->auditor, group->id, is_pod)) {
		log_note("warning: %s is not audited: %s", group->name, failure_text());
		return NULL;
	}
	service = NEW(struct audited_service);
	service->audit = audit;
	service->target = target;
	service->exits = (struct exits){ .auditor = audit->auditor,
					 .target_id = group->id,
					 .publish = service_publish,
					 .context = service };
	service->due = must(evtimer_new(audit->loop, on_due, service));
	vector_append(&audit->services, service);
	return service;
}

void audit_watch(struct audit *audit, struct target *target, const struct pod_name *pod)
{
	struct audited_service *service;

	if (!audit || !target)
		return;
	service = service_find(audit, target_cgroup(target)->id) ?:
			  service_add(audit, target, *pod->uid.text);
	if (!service)
		return;
	/* A restart has filled the cgroup again, and the monitor holds its target once more. */
	if (service->is_released)
		target_close(&target);
	service->is_released = false;
	if (!service->workload || strcmp(service->pod.name.text, pod->name.text) != 0)
		service_name(service, pod);
}

void audit_release(struct audit *audit, struct target *target)
{
	struct audited_service *service =
		audit && target ? service_find(audit, target_cgroup(target)->id) : NULL;

	if (!service || service->is_released)
		return;
	auditor_read(audit->auditor);
	if (!service->exits.due_ns && cgroup_fd_is_populated(target_cgroup(target)->dir_fd)) {
		service_remove(service);
		return;
	}
	service->target = target_share(target);
	service->is_released = true;
	/* The cgroup may read as empty a moment before its event is in the ring. */
	timer_set(service->due, service->exits.due_ns ?: clock_now_ns() + LINGER_MIN_NS);
}

uint64_t audit_note_drain(struct audit *audit, const char *cgroup, uint64_t elapsed_ns,
			  uint64_t lost)
{
	uint64_t now_ns = clock_now_ns();

	if (!audit)
		return lost;
	return loss_ledger_add(&audit->ledger,
			       (struct loss_claim){ string_format("%s", cgroup), true,
						    time_until(now_ns, elapsed_ns), now_ns, lost });
}

const struct exit_totals *audit_totals(const struct audit *audit)
{
	return audit ? &audit->totals : NULL;
}

int audit_open(struct audit **opened, struct event_base *loop, struct observer *observer)
{
	struct audit *audit = NEW(struct audit);
	int err = auditor_open(&audit->auditor, observer, on_event, audit);

	if (err) {
		free(audit);
		return err;
	}
	audit->loop = loop;
	audit->readable = must(event_new(loop, auditor_fd(audit->auditor), EV_READ | EV_PERSIST,
					 on_readable, audit));
	event_add(audit->readable, NULL);
	*opened = audit;
	return 0;
}

void audit_close(struct audit **closing)
{
	struct audit *audit = *closing;

	if (!audit)
		return;
	auditor_read(audit->auditor);
	for (size_t i = audit->services.count; i--;) {
		struct audited_service *service = audit->services.items[i];

		if (service->exits.due_ns)
			service_report(service);
		service_remove(service);
	}
	event_free(audit->readable);
	auditor_close(&audit->auditor);
	vector_free(&audit->services);
	vector_free(&audit->ledger);
	workloads_free(&audit->totals.workloads);
	free(audit);
	*closing = NULL;
}
