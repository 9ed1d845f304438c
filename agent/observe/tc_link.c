// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/tc_link.h"

#include <bpf/bpf.h>
#include <net/if.h>
#include <string.h>

#include "base/auto.h"
#include "base/log.h"
#include "sys/netns.h"

/* Linux 6.6 has these, and Debian 12's headers do not. */
#define TCX_EGRESS 47
#define TCX_BEFORE_OTHERS (1U << 3)

bool tc_link_is_on(const struct tc_link *link, struct found_route route)
{
	return link->route.netns == route.netns && link->route.ifindex == route.ifindex;
}

struct tc_link *tc_link_get(struct observer *observer, struct found_route route)
{
	struct tc_link *link;

	vector_each(known, &observer->tc_links) {
		if (tc_link_is_on(*known, route)) {
			(*known)->users++;
			return *known;
		}
	}
	link = NEW(struct tc_link);
	*link = (struct tc_link){ route, .users = 1, .tcx_fd = -1, .filter.token_fd = -1 };
	vector_append(&observer->tc_links, link);
	return link;
}

static const char *error_explain(int error)
{
	if (error == -ENOENT)
		return "before Linux 6.6 that takes the sch_ingress and cls_bpf modules";
	if (error == -EBUSY)
		return "it has an ingress qdisc, where Linux before 6.6 needs clsact";
	return strerror(-error);
}

int tc_link_attach(struct tc_link *link, struct observer *observer)
{
	LIBBPF_OPTS(bpf_link_create_opts, how, .flags = TCX_BEFORE_OTHERS);
	int program_fd = bpf_program__fd(observer->tracker->progs.announce_close);
	int ifindex = (int)link->route.ifindex;
	char name[IF_NAMESIZE] = "an interface";
	int err;

	if (link->tcx_fd >= 0 || link->filter.token_fd >= 0)
		return 0;
	detacher_clear_route(&observer->detacher, link->route);
	link->tcx_fd = bpf_link_create(program_fd, ifindex, TCX_EGRESS, &how);
	err = link->tcx_fd < 0 ? link->tcx_fd : 0;
	if (err == -EINVAL)
		err = clsact_attach(&link->filter, ifindex, program_fd);
	/* An interface may have gone since the sample. */
	if (!err || err == -ENODEV)
		return 0;
	if_indextoname(ifindex, name);
	return fail(err, "keep-alive clients behind %s cannot be told to close: %s", name,
		    error_explain(err));
}

void tc_link_put(struct observer *observer, struct tc_link *link, int netns_fd)
{
	AUTO(netns_leave) struct netns_visit visit = {};

	if (--link->users)
		return;
	vector_each(each, &observer->tc_links)
		if (*each == link)
			vector_remove(&observer->tc_links, each);
	if (link->tcx_fd >= 0)
		detacher_add(&observer->detacher,
			     (struct unused_link){ link->route, link->tcx_fd });
	if (link->filter.token_fd >= 0 && netns_fd >= 0 && !netns_enter(&visit, netns_fd))
		clsact_detach(&link->filter);
	fd_close(&link->filter.token_fd);
	free(link);
}
