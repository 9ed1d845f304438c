// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/exit_history.h"

#include <string.h>
#include <sys/param.h>

#include "base/duration.h"

/* With no signal to go by, an exit is taken to have begun this long before its end. */
#define COLLAPSE_NS SECOND_NS
/* What a service lost this long before such an exit is a doubt: it may have been asked to quit. */
#define SHUTDOWN_NS (30 * SECOND_NS)
/* Whoever signals each process of a service in turn has reached the topmost within this time. */
#define SIGNALLING_NS (50 * MS_NS)

#define MARK_GAP_NS (10 * MS_NS)
#define DEATHS_MAX 128

static void marks_add(struct exit_history *history, const struct loss_mark *mark)
{
	uint64_t latest_ns = 0;

	for (size_t i = history->marks.count; i--;) {
		latest_ns = MAX(latest_ns, history->marks.items[i].at_ns);
		if (history->marks.items[i].at_ns + COLLAPSE_NS < mark->at_ns)
			vector_remove(&history->marks, &history->marks.items[i]);
	}
	if (mark->at_ns >= latest_ns + MARK_GAP_NS)
		vector_append(&history->marks, *mark);
}

/* The counts before the first loss of the second that leads up to `end`. */
static struct loss_mark marks_find_collapse(const struct exit_history *history,
					    const struct loss_mark *end)
{
	struct loss_mark first = *end;

	vector_each(mark, &history->marks)
		if (mark->at_ns + COLLAPSE_NS >= end->at_ns && mark->at_ns < first.at_ns)
			first = *mark;
	return first;
}

static void timed_losses_remove(struct timed_losses *list, size_t index)
{
	memmove(list->items + index, list->items + index + 1,
		(--list->count - index) * sizeof(*list->items));
}

/* Keeps the latest BLOCKERS_MAX, in order. */
static void timed_losses_add(struct timed_losses *list, const struct audit_event *event)
{
	if (list->count == BLOCKERS_MAX)
		timed_losses_remove(list, 0);
	vector_append(list, ((struct timed_loss){ event->before.at_ns, event->pid, event->loss }));
}

static void timed_losses_retract(struct timed_losses *list, const struct found_work *ports)
{
	for (size_t i = list->count; i--;) {
		const struct found_work *work = &list->items[i].loss.work;

		if (work->peer.port == ports->peer.port && work->local.port == ports->local.port) {
			timed_losses_remove(list, i);
			return;
		}
	}
}

/* A wrapper holds no connection, so what its children lose as it ends is counted as its own. */
static void death_note_loss(struct death *death, uint32_t pid, uint64_t at_ns)
{
	death->has_cut |= (pid == death->pid || death->found.leaves_children) &&
			  at_ns >= death->began.at_ns && at_ns <= death->at_ns + COLLAPSE_NS;
}

/* A process that ends by itself and cuts nothing may be a probe, and begins no exit. */
static bool death_is_telling(const struct death *death)
{
	return death->found.signal || death->has_cut;
}

/* A master may die at once and leave its workers to finish, and a helper may outlive a server. */
static bool death_may_lead_to(const struct death *death, uint64_t end_ns)
{
	const struct found_death *found = &death->found;

	if (found->is_topmost && (death->has_cut || (found->signal && found->leaves_children)) &&
	    end_ns <= found->signalled.at_ns + signal_patience_ns(found->signal))
		return true;
	return end_ns <= death->at_ns + COLLAPSE_NS;
}

static void deaths_expire(struct exit_history *history, uint64_t now_ns)
{
	for (size_t i = history->deaths.count; i--;)
		if (!death_may_lead_to(&history->deaths.items[i], now_ns))
			vector_remove(&history->deaths, &history->deaths.items[i]);
}

/* Two threads may each report the end of their process, and only one knows of its signal. */
static bool deaths_keep_better(struct exit_history *history, const struct death *death)
{
	vector_each(known, &history->deaths) {
		if (known->pid != death->pid || known->at_ns + COLLAPSE_NS < death->at_ns)
			continue;
		if (death->found.signalled.at_ns < known->found.signalled.at_ns)
			*known = *death;
		return true;
	}
	return false;
}

static void deaths_add(struct exit_history *history, const struct audit_event *event)
{
	struct death death = { .at_ns = event->before.at_ns,
			       .pid = event->pid,
			       .began = event->death.signalled,
			       .found = event->death };

	if (death.found.is_topmost && death.found.is_own_doing)
		death.began = marks_find_collapse(history, &death.began);
	vector_each(loss, &history->losses)
		death_note_loss(&death, loss->pid, loss->at_ns);
	vector_each(doubt, &history->doubts)
		death_note_loss(&death, doubt->pid, doubt->at_ns);
	deaths_expire(history, death.at_ns);
	if (deaths_keep_better(history, &death))
		return;
	/* Many workers and probes must leave room for their master. */
	if (history->deaths.count < DEATHS_MAX / 2 ||
	    (history->deaths.count < DEATHS_MAX && death.found.is_topmost &&
	     death_is_telling(&death)))
		vector_append(&history->deaths, death);
}

void exit_history_add(struct exit_history *history, const struct audit_event *event)
{
	if (event->type == AUDIT_DEATH) {
		deaths_add(history, event);
	} else if (event->type == AUDIT_RETRACTION) {
		timed_losses_retract(&history->losses, &event->loss.work);
		timed_losses_retract(&history->doubts, &event->loss.work);
	} else {
		marks_add(history, &event->before);
		vector_each(death, &history->deaths)
			death_note_loss(death, event->pid, event->before.at_ns);
		timed_losses_add(event->loss.kind == LOSS_DOUBTED ? &history->doubts :
								    &history->losses,
				 event);
	}
}

static void start_extend(struct exit_start *start, const struct death *death)
{
	if (death_is_telling(death) && death->began.at_ns < start->mark.at_ns)
		*start = (struct exit_start){ death->began, (int)death->found.signal };
}

/* A worker that had died before its master was signalled is no part of the exit. */
static bool death_belongs_to(const struct death *death, const struct exit_start *start)
{
	bool has_same_signal = (int)death->found.signal == start->signal;

	return death->at_ns + (has_same_signal ? SIGNALLING_NS : 0) >= start->mark.at_ns;
}

struct exit_start exit_history_take_start(struct exit_history *history,
					  const struct loss_mark *emptied)
{
	struct exit_start start = { *emptied, 0 };
	struct exit_start topmost;

	deaths_expire(history, emptied->at_ns);
	vector_each(death, &history->deaths)
		if (death->found.is_topmost)
			start_extend(&start, death);
	topmost = start;
	if (!start.signal) {
		struct loss_mark collapse = marks_find_collapse(history, emptied);

		if (collapse.at_ns < start.mark.at_ns)
			start.mark = collapse;
	}
	vector_each(death, &history->deaths)
		if (!topmost.signal || death_belongs_to(death, &topmost))
			start_extend(&start, death);
	vector_free(&history->deaths);
	return start;
}

/* A count may wrap, and a retraction may lower it. */
static uint32_t count_since(uint32_t count, uint32_t earlier)
{
	return (int32_t)(count - earlier) > 0 ? count - earlier : 0;
}

/* Moves the losses from before `end_ns` out of the list. */
static void timed_losses_report(struct timed_losses *list, const struct exit_start *start,
				uint64_t end_ns, struct account *account)
{
	size_t kept = 0;

	vector_each(each, list) {
		bool is_before = each->at_ns < start->mark.at_ns;

		if (each->at_ns >= end_ns)
			list->items[kept++] = *each;
		else if (!is_before && account->losses.count < BLOCKERS_MAX)
			vector_append(&account->losses, each->loss);
		else if (is_before && !start->signal &&
			 each->at_ns + SHUTDOWN_NS >= start->mark.at_ns)
			works_add(&account->vanished, &each->loss.work);
	}
	list->count = kept;
	if (!kept)
		vector_free(list);
}

void exit_history_report(struct exit_history *history, const struct exit_start *start,
			 const struct loss_mark *end, struct exit_report *report)
{
	struct account *account = &report->account;
	struct exit_start unreported = *start;

	if (start->mark.at_ns < history->reported.at_ns)
		unreported.mark = history->reported;
	account->service_went = true;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		account->loss_counts[kind] +=
			count_since(end->losses[kind], unreported.mark.losses[kind]);
	timed_losses_report(&history->losses, &unreported, end->at_ns, account);
	timed_losses_report(&history->doubts, &unreported, end->at_ns, account);
	if (!report->began_ns || start->mark.at_ns < report->began_ns) {
		report->began_ns = start->mark.at_ns;
		report->signal = start->signal ?: report->signal;
	}
	history->reported = *end;
}

void exit_history_free(struct exit_history *history)
{
	vector_free(&history->marks);
	vector_free(&history->losses);
	vector_free(&history->doubts);
	vector_free(&history->deaths);
}
