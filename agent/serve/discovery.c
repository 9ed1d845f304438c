// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Follows the cgroup tree with inotify, so that pods which do not change cost nothing. */
#include "base/auto.h"
#include "policy/layouts.h"
#include "serve/gate_extension.h"
#include "serve/node_private.h"
#include "sys/cgroup_find.h"

static void pod_remove(struct pod *pod)
{
	struct node *node = pod->node;

	vector_each(each, &node->pods)
		if (*each == pod)
			vector_remove(&node->pods, each);
	pod_leave_network(pod);
	hook_free(&pod->hook);
	gate_extension_end(&pod->gate_extension);
	workload_leave(&pod->workload, clock_now_ns());
	ids_free(&pod->ports);
	event_release(&pod->check);
	cgroup_close(&pod->group);
	free(pod);
}

static void on_check(int fd, short what, void *context)
{
	struct pod *pod = context;

	(void)fd;
	(void)what;
	/* The end of its hook will wake the pod again. */
	if (pod->hook)
		return;
	if (pod->is_gone)
		pod_remove(pod);
	else
		pod_check(pod);
}

static void pod_watch(struct pod *pod)
{
	pod->watches[0] = cgroup_watch_children(pod->node->watcher, pod->group.path);
	pod->watches[1] = cgroup_watch_population(pod->node->watcher, pod->group.path);
}

static void pod_add(struct node *node, const struct cgroup_entry *entry)
{
	struct pod *pod = NEW(struct pod);

	if (cgroup_open_path(&pod->group, entry->path)) {
		free(pod);
		return;
	}
	pod->node = node;
	pod->name.uid = layout_pod_uid(entry->name);
	pod_watch(pod);
	vector_append(&node->pods, pod);
	pod->check = must(evtimer_new(node->setup.loop, on_check, pod));
	pod->check_gap_ns = TREE_SETTLE_NS;
	pod_check(pod);
}

static bool tree_visit(void *context, const struct cgroup_entry *entry)
{
	struct node *node = context;

	if (*layout_pod_uid(entry->name).text) {
		vector_each(pod, &node->pods) {
			if ((*pod)->group.id == entry->id) {
				(*pod)->is_gone = false;
				pod_watch(*pod);
				return false;
			}
		}
		pod_add(node, entry);
		return false;
	}
	if (entry->id != node->setup.top->id && !layout_may_hold_pods(entry->name))
		return false;
	cgroup_watch_children(node->watcher, entry->path);
	return true;
}

static void on_rescan(int fd, short what, void *context)
{
	struct node *node = context;

	(void)fd;
	(void)what;
	vector_each(pod, &node->pods)
		(*pod)->is_gone = true;
	cgroup_walk(node->setup.top, tree_visit, node);
	cgroup_watch_sweep(node->watcher);
	vector_each(pod, &node->pods)
		if ((*pod)->is_gone)
			pod_wake(*pod);
}

static void on_tree_changed(void *context, int watch)
{
	struct node *node = context;
	bool has_overflowed = watch == WATCH_ANY, is_of_a_pod = false;

	vector_each(each, &node->pods) {
		struct pod *pod = *each;

		if (has_overflowed || pod->watches[0] == watch || pod->watches[1] == watch) {
			pod_wake(pod);
			is_of_a_pod = !has_overflowed;
		}
	}
	if (!is_of_a_pod && !evtimer_pending(node->rescan, NULL))
		timer_set(node->rescan, clock_now_ns() + TREE_SETTLE_NS);
}

int discovery_begin(struct node *node)
{
	int err = cgroup_watch_open(&node->watcher, node->setup.loop, on_tree_changed, node);

	if (err)
		return err;
	node->rescan = must(evtimer_new(node->setup.loop, on_rescan, node));
	on_rescan(-1, 0, node);
	return 0;
}

void discovery_end(struct node *node)
{
	for (size_t i = node->pods.count; i--;)
		pod_remove(node->pods.items[i]);
	vector_free(&node->pods);
	event_release(&node->rescan);
	cgroup_watch_close(&node->watcher);
}
