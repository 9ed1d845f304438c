// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "roster/roster.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "join/standing.h"
#include "kernel/pod.h"
#include "policy/layouts.h"
#include "roster/services.h"

/* However often it is asked, looking takes this share of a core at most. */
#define LOOK_DUTY_DIVISOR 4

struct member {
	struct sighting sighting;
	char *path;
	struct watch *watch; /* while it has processes */
	bool is_present;
};

struct roster {
	struct observer *observer;
	const struct cgroup *top;
	const struct options *options;
	bool is_named;
	struct VECTOR(struct member *) members;
	struct sightings sightings;
	uint64_t rest_until_ns;
};

struct roster *roster_new(struct observer *observer, const struct cgroup *top,
			  const struct options *options)
{
	struct roster *roster = NEW(struct roster);

	*roster = (struct roster){ .observer = observer, .top = top, .options = options };
	return roster;
}

static void member_detach(struct member *member)
{
	watch_close(&member->watch);
	member->sighting.seen = NULL;
	member->sighting.looked_ns = 0;
	member->sighting.watch_replies = 0;
}

static void member_free(struct member *member)
{
	member_detach(member);
	standing_free(&member->sighting.standing);
	free(member->sighting.cgroup);
	free(member->path);
	free(member);
}

void roster_free(struct roster **freed)
{
	struct roster *roster = *freed;

	if (!roster)
		return;
	vector_each(member, &roster->members)
		member_free(*member);
	vector_free(&roster->members);
	vector_free(&roster->sightings);
	free(roster);
	*freed = NULL;
}

static struct member *member_get(struct roster *roster, const char *path, const char *name)
{
	struct member *member;

	vector_each(known, &roster->members)
		if (!strcmp((*known)->path, path))
			return *known;
	member = NEW(struct member);
	member->path = must(strdup(path));
	member->sighting.cgroup = must(strdup(name));
	member->sighting.pod.uid = layout_pod_uid(name);
	vector_append(&roster->members, member);
	return member;
}

int roster_add(struct roster *roster, const struct cgroup *target)
{
	vector_each(member, &roster->members) {
		const char *name = (*member)->sighting.cgroup;

		if (paths_overlap(name, target->name) && strcmp(name, target->name) != 0)
			return fail(-EINVAL, "cannot watch %s beside %s: one contains the other",
				    target->name, name);
	}
	roster->is_named = true;
	member_get(roster, target->path, target->name);
	return 0;
}

static void on_service(void *context, const struct cgroup_entry *entry)
{
	member_get(context, entry->path, entry->name)->is_present = true;
}

static bool member_is_chosen(const struct roster *roster, struct member *member)
{
	struct pod_name *pod = &member->sighting.pod;

	if (*pod->uid.text && !*pod->name.text)
		pod_read_name(pod, roster->options->pod_logs);
	return !*pod->uid.text || roster->is_named || pod_is_chosen(pod, roster->options);
}

/* A watch keeps its network namespaces alive, so it ends with the last process. */
static void member_attend(struct roster *roster, struct member *member)
{
	AUTO(cgroup_close) struct cgroup group = {};
	struct sighting *sighting = &member->sighting;

	if (member->watch && cgroup_fd_is_populated(member->watch->group->dir_fd))
		return;
	member_detach(member);
	sighting->problem = (struct phrase){};
	member->is_present = !cgroup_open_path(&group, member->path);
	if (!member->is_present || !cgroup_fd_is_populated(group.dir_fd))
		return;
	if (watch_open(&member->watch, roster->observer, &group, roster->options) ||
	    watch_follow(member->watch)) {
		sighting->problem = phrase("%s", failure_text());
		member_detach(member);
	}
}

void roster_rescan(struct roster *roster)
{
	size_t kept = 0;

	if (!roster->is_named) {
		vector_each(member, &roster->members)
			(*member)->is_present = false;
		services_find(roster->top, roster->options->kubernetes, on_service, roster);
	}
	/* The gone first, since a newcomer may contain one of them. */
	vector_each(member, &roster->members) {
		if (member_is_chosen(roster, *member) &&
		    ((*member)->is_present || roster->is_named))
			roster->members.items[kept++] = *member;
		else
			member_free(*member);
	}
	roster->members.count = kept;
	vector_each(member, &roster->members)
		member_attend(roster, *member);
	/* The hooks do not know a connection from before them until a look has claimed it. */
	vector_each(member, &roster->members)
		if ((*member)->watch)
			watch_look((*member)->watch, 0);
}

static void member_look(struct member *member, uint64_t since_ns)
{
	struct sighting *sighting = &member->sighting;

	if (member->watch) {
		watch_look(member->watch, since_ns);
		if (member->watch->users == 1)
			watch_forget_namespaces(member->watch);
		standing_read(member->watch, &sighting->standing);
		sighting->seen = &member->watch->seen;
	} else {
		standing_free(&sighting->standing);
		sighting->standing =
			(struct standing){ .state = *sighting->problem.text ? STATE_SERVING :
									      STATE_EMPTY };
	}
	sighting_advance(sighting);
}

const struct sightings *roster_look(struct roster *roster)
{
	uint64_t began_ns = clock_now_ns();
	bool is_rested = began_ns >= roster->rest_until_ns;

	/* What holds a drain for a time is judged as if one began now, unless one of ours has. */
	vector_each(member, &roster->members)
		if (is_rested && (*member)->watch && (*member)->watch->users == 1)
			watch_configure((*member)->watch, roster->options, began_ns);
	roster_rescan(roster);

	roster->sightings.count = 0;
	vector_each(member, &roster->members) {
		member_look(*member, is_rested ? began_ns : 0);
		if ((*member)->is_present)
			vector_append(&roster->sightings, &(*member)->sighting);
	}
	if (is_rested)
		roster->rest_until_ns = began_ns + (clock_now_ns() - began_ns) * LOOK_DUTY_DIVISOR;
	return &roster->sightings;
}

bool roster_covers(const struct roster *roster, const char *cgroup_name)
{
	if (!roster->is_named)
		return paths_overlap(roster->top->name, cgroup_name);
	vector_each(member, &roster->members)
		if (paths_overlap((*member)->sighting.cgroup, cgroup_name))
			return true;
	return false;
}
