// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "monitor/exits.h"

#include <string.h>
#include <sys/param.h>

#include "policy/layouts.h"

/* A client whose idle connection was closed may not notice until it sends its next request. */
#define LINGER_MAX_NS SECOND_NS

/* Each restart of a container has a new cgroup. A pod keeps this many of them. */
#define PARTS_KEPT_MAX 32

struct part {
	uint64_t id;
	struct exit_history history;
	struct loss_mark emptied; /* all zeroes if it has never been empty */
	/* The remaining fields are for an exit that has yet to be reported. */
	bool has_exited;
	struct exit_start start;
	struct string container;
};

static void part_free(struct exits *exits, struct part *part)
{
	auditor_forget_part(exits->auditor, part->id);
	exit_history_free(&part->history);
	free(part);
}

/* Forgets the container that exited longest ago. */
static void parts_make_room(struct exits *exits)
{
	struct part **oldest = NULL;

	vector_each(each, &exits->parts)
		if ((*each)->emptied.at_ns && !(*each)->has_exited &&
		    (*each)->id != exits->target_id &&
		    (!oldest || (*each)->emptied.at_ns < (*oldest)->emptied.at_ns))
			oldest = each;
	if (!oldest)
		return;
	part_free(exits, *oldest);
	vector_remove(&exits->parts, oldest);
}

static struct part *part_get(struct exits *exits, uint64_t id)
{
	struct part *part;

	vector_each(each, &exits->parts)
		if ((*each)->id == id)
			return *each;
	if (exits->parts.count >= PARTS_KEPT_MAX)
		parts_make_room(exits);
	part = NEW(struct part);
	part->id = id;
	vector_append(&exits->parts, part);
	return part;
}

static struct loss_mark part_mark_now(const struct exits *exits, const struct part *part)
{
	struct audited_part state = auditor_read_part(exits->auditor, part->id);
	struct loss_mark mark = { .at_ns = clock_now_ns() };

	memcpy(mark.losses, state.losses, sizeof(mark.losses));
	return mark;
}

/* If `restarted` is not NULL, that part's next exit has begun at `next`. */
static void exits_report_until(struct exits *exits, const char *incomplete,
			       const struct part *restarted, const struct loss_mark *next)
{
	struct exit_report report = { .incomplete = incomplete };
	size_t containers = 0;
	bool is_whole = false;

	vector_each(each, &exits->parts) {
		struct part *part = *each;
		struct loss_mark end;

		if (!part->has_exited)
			continue;
		end = part == restarted ? *next : part_mark_now(exits, part);
		exit_history_report(&part->history, &part->start, &end, &report);
		report.ended_ns = MAX(report.ended_ns, part->emptied.at_ns);
		is_whole |= part->id == exits->target_id;
		if (*part->container.text && !containers++)
			report.container = part->container;
		part->has_exited = false;
	}
	if (is_whole || containers > 1)
		report.container = (struct string){};
	/* A pod's sandbox goes last, and that is no news once its containers have been reported. */
	if (account_lost(&report.account) ||
	    (is_whole ? containers != 1 || !exits->has_reported_container : containers))
		exits->publish(exits->context, &report);
	exits->has_reported_container = !is_whole && (containers || exits->has_reported_container);
	exits->due_ns = 0;
	account_free(&report.account);
}

void exits_report(struct exits *exits, const char *incomplete)
{
	exits_report_until(exits, incomplete, NULL, NULL);
}

/* CRI-O has a monitor process in a cgroup beside each container's. */
static struct string container_name(const char *cgroup_name)
{
	struct string id = layout_container_id(cgroup_name);

	return *id.text || strstr(cgroup_name, "conmon") ? id : string_format("%s", cgroup_name);
}

static void exit_note(struct exits *exits, struct part *part, const struct audit_event *event)
{
	struct exit_start start = exit_history_take_start(&part->history, &event->before);
	uint64_t closed_idle_ns = auditor_read_part(exits->auditor, part->id).closed_idle_ns;
	uint64_t now_ns = event->before.at_ns;
	bool may_be_asked = closed_idle_ns + LINGER_MAX_NS > now_ns;

	/* What the earlier exit lost up to its own end is not this one's. */
	if (start.mark.at_ns < part->emptied.at_ns)
		start.mark = part->emptied;
	if (part->has_exited || (exits->due_ns && exits->due_ns < now_ns))
		exits_report_until(exits, NULL, part, &start.mark);
	part->start = start;
	part->has_exited = true;
	part->emptied = event->before;
	if (part->id != exits->target_id)
		part->container = container_name(event->cgroup_name);
	exits->due_ns = MAX(exits->due_ns, now_ns + (may_be_asked ? LINGER_MAX_NS : LINGER_MIN_NS));
}

void exits_add(struct exits *exits, const struct audit_event *event)
{
	struct part *part = part_get(exits, event->part);

	if (event->type == AUDIT_EMPTIED)
		exit_note(exits, part, event);
	else
		exit_history_add(&part->history, event);
}

void exits_free(struct exits *exits)
{
	vector_each(part, &exits->parts)
		part_free(exits, *part);
	vector_free(&exits->parts);
	auditor_forget_part(exits->auditor, exits->target_id);
}
