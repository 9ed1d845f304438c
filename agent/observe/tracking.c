// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts the packet programs on the cgroups that a target's sockets belong to. */
#include <bpf/bpf.h>
#include <inttypes.h>

#include "base/auto.h"
#include "observe/target_private.h"
#include "sys/rights.h"

/*
 * The packet programs on one cgroup. Targets share it, because systemd makes all its listeners in
 * one cgroup, and a packet must be seen only once.
 */
struct cgroup_link {
	uint64_t cgroup_id;
	unsigned int users;
	int egress_fd;
	int ingress_fd;
};

static struct cgroup_link *cgroup_link_find(const struct observer *observer, uint64_t cgroup_id)
{
	vector_each(link, &observer->cgroup_links)
		if ((*link)->cgroup_id == cgroup_id)
			return *link;
	return NULL;
}

static int cgroup_link_new(struct cgroup_link **made, struct observer *observer, uint64_t cgroup_id,
			   int cgroup_fd)
{
	int program_fd =
		bpf_program__fd(observer->shortcut_slots ? observer->tracker->progs.shortcut :
							   observer->tracker->progs.follow);
	AUTO_CLOSE int egress_fd =
		bpf_link_create(program_fd, cgroup_fd, BPF_CGROUP_INET_EGRESS, NULL);
	int ingress_fd;

	if (egress_fd < 0)
		return egress_fd;
	ingress_fd = bpf_link_create(program_fd, cgroup_fd, BPF_CGROUP_INET_INGRESS, NULL);
	if (ingress_fd < 0)
		return ingress_fd;
	*made = NEW(struct cgroup_link);
	**made = (struct cgroup_link){ cgroup_id, 0, fd_take(&egress_fd), ingress_fd };
	vector_append(&observer->cgroup_links, *made);
	return 0;
}

static int cgroup_link_get(struct target *target, uint64_t cgroup_id, int cgroup_fd)
{
	struct cgroup_link *link = cgroup_link_find(target->observer, cgroup_id);
	int err = link ? 0 : cgroup_link_new(&link, target->observer, cgroup_id, cgroup_fd);

	if (err)
		return err;
	link->users++;
	vector_append(&target->cgroup_links, link);
	return 0;
}

static void cgroup_link_put(struct observer *observer, struct cgroup_link *link)
{
	if (--link->users)
		return;
	vector_each(each, &observer->cgroup_links)
		if (*each == link)
			vector_remove(&observer->cgroup_links, each);
	close(link->egress_fd);
	close(link->ingress_fd);
	free(link);
}

int target_track(struct target *target)
{
	int err;

	if (target->is_tracked)
		return 0;
	err = observer_await_tracker(target->observer);
	if (err)
		return err;
	err = cgroup_link_get(target, target->group.id, target->group.dir_fd);
	if (err)
		return rights_explain_attach(err, target->group.name);
	target->is_tracked = true;
	explain(target->group.name, "attached the packet programs to its cgroup");
	return 0;
}

/*
 * The root cgroup is left alone, as a program there would run for every packet on the machine. A
 * connection that is not tracked is judged by its timestamps, and reported as unverified.
 */
void tracking_add_origin(struct target *target, uint64_t cgroup_id)
{
	AUTO_CLOSE int fd = -1;
	bool is_followed;

	target->has_foreign_sockets = true;
	if (!target->is_tracked || ids_contain(&target->origins_tried, cgroup_id))
		return;
	vector_append(&target->origins_tried, cgroup_id);
	fd = cgroup_fd_by_id(&target->group, cgroup_id);
	is_followed = fd >= 0 && !cgroup_fd_is_root(fd) && !cgroup_link_get(target, cgroup_id, fd);
	target->found.has_unfollowed_sockets |= !is_followed;
	explain(target->group.name, "some of its sockets were made in cgroup %" PRIu64 ", where %s",
		cgroup_id,
		is_followed ? "the packet programs are now attached too" :
			      "the packet programs cannot go, so their state is a guess");
}

void tracking_stop(struct target *target)
{
	if (target->is_tracked)
		explain(target->group.name, "detached the packet programs");
	vector_each(link, &target->cgroup_links)
		cgroup_link_put(target->observer, *link);
	vector_free(&target->cgroup_links);
	ids_free(&target->origins_tried);
	target->is_tracked = false;
}

bool target_is_tracked(const struct target *target)
{
	return target->is_tracked;
}

bool target_has_foreign_sockets(const struct target *target)
{
	return target->has_foreign_sockets;
}
