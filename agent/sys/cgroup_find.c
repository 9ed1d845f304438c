// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Walks the cgroup tree, and finds in it the pod, container or unit that the user named. */
#include "sys/cgroup_find.h"

#include <string.h>

#include "abi/target.h"
#include "base/auto.h"
#include "policy/layouts.h"

#define MATCHES_LISTED_MAX 8

/* NOLINTNEXTLINE(misc-no-recursion) */
static void walk(const struct cgroup_entry *parent, int depth, cgroup_visitor *visit, void *context)
{
	AUTO_CLOSEDIR DIR *directory = depth < TARGET_DEPTH_MAX ? opendir(parent->path) : NULL;
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		AUTO_FREE char *path = NULL;
		AUTO_FREE char *name = NULL;
		struct cgroup_entry child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		path = path_join(parent->path, entry->d_name);
		name = path_join(parent->name, entry->d_name);
		child = (struct cgroup_entry){ entry->d_ino, path, name };
		if (visit(context, &child))
			walk(&child, depth + 1, visit, context);
	}
}

void cgroup_walk(const struct cgroup *top, cgroup_visitor *visit, void *context)
{
	struct cgroup_entry entry = { top->id, top->path, top->name };

	if (visit(context, &entry))
		walk(&entry, 0, visit, context);
}

struct match {
	char *path;
	char *name;
};

struct search {
	enum option_id kind;
	char *typed;
	struct VECTOR(struct match) matches;
};

static void search_free(struct search *search)
{
	vector_each(match, &search->matches) {
		free(match->path);
		free(match->name);
	}
	vector_free(&search->matches);
	free(search->typed);
}

static bool search_visit(void *context, const struct cgroup_entry *entry)
{
	struct search *search = context;

	if (!layout_matches(search->kind, search->typed, entry->name))
		return true;
	vector_append(&search->matches,
		      ((struct match){ must(strdup(entry->path)), must(strdup(entry->name)) }));
	return false;
}

static int search_refuse_ambiguous(const struct search *search)
{
	AUTO_FREE char *list = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&list, &size));

	for (size_t i = 0; i < search->matches.count && i < MATCHES_LISTED_MAX; i++)
		fprintf(stream, "%s%s", i ? ", " : "", search->matches.items[i].name);
	fclose(stream);
	return fail(-ENOTUNIQ,
		    "--%s %.80s matches %zu cgroups: give more of its name or id, or use --cgroup "
		    "with one of: %s%s",
		    option_specs[search->kind].name, search->typed, search->matches.count, list,
		    search->matches.count > MATCHES_LISTED_MAX ? ", ..." : "");
}

static const char *search_advice(enum option_id kind)
{
	if (kind == OPTION_POD)
		return "give its UID, not its name, and run this on its node. `kubectl get pod "
		       "NAME -o yaml` shows the UID";
	if (kind == OPTION_CONTAINER)
		return "give its name or its id, and see that it is running (`docker ps`, `podman "
		       "ps`)";
	return "see that it is running (`systemctl status`), and give its own name, not an "
	       "alias";
}

int cgroup_find(struct cgroup *group, const struct cgroup *top, enum option_id kind,
		const char *typed)
{
	AUTO(search_free) struct search search = { .kind = kind, .typed = text_trimmed(typed) };
	const struct match *system_unit = NULL;
	size_t system_units = 0;

	cgroup_walk(top, search_visit, &search);
	if (!search.matches.count)
		return fail(-ENOENT, "no %s '%.80s' has a cgroup under %s: %s",
			    option_specs[kind].name, search.typed, top->path, search_advice(kind));
	if (search.matches.count == 1)
		return cgroup_open_path(group, search.matches.items->path);

	/* As with systemctl, a name means the system's unit, and not a user's or a container's. */
	vector_each(match, &search.matches) {
		if (kind == OPTION_UNIT && layout_is_system_unit(match->name)) {
			system_unit = match;
			system_units++;
		}
	}
	return system_units == 1 ? cgroup_open_path(group, system_unit->path) :
				   search_refuse_ambiguous(&search);
}
