// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Chooses the interfaces on which a target's responses get `Connection: close`. */
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "base/auto.h"
#include "base/log.h"
#include "observe/target_private.h"
#include "observe/tc_link.h"
#include "sys/netns.h"

/* A link that fails to attach is kept too, so that each drain tries and reports it only once. */
static int route_cover(struct target *target, struct found_route route)
{
	const struct netns *netns = namespaces_find(&target->namespaces, route.netns);
	AUTO(netns_leave) struct netns_visit visit = {};
	char name[IF_NAMESIZE];
	struct tc_link *link;
	int err;

	/* A link is known by its namespace's inode, which may be reused unless we hold it open. */
	if (!netns)
		return 0;
	vector_each(known, &target->announcer.links)
		if (tc_link_is_on(*known, route))
			return 0;
	link = tc_link_get(target->observer, route);
	vector_append(&target->announcer.links, link);
	err = netns_enter(&visit, netns->fd) ?: tc_link_attach(link, target->observer);
	if (!err)
		explain(target->group.name,
			"attached the announcer to %s, to put `Connection: close` into responses",
			if_indextoname(route.ifindex, name) ?: "an interface");
	return err;
}

static bool is_routable(const struct ifaddrs *each)
{
	const struct sockaddr_in6 *address = (const void *)each->ifa_addr;

	if (!address || !(each->ifa_flags & IFF_UP))
		return false;
	return address->sin6_family == AF_INET ||
	       (address->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr));
}

/*
 * Interfaces with an address are covered before their first client comes. The rest wait until a
 * connection uses them: a node can have hundreds, and each attachment takes milliseconds.
 */
static int netns_cover(struct target *target, const struct netns *netns)
{
	AUTO(netns_leave) struct netns_visit visit = {};
	struct ifaddrs *addresses;
	int err = netns_enter(&visit, netns->fd);

	if (err)
		return err;
	if (getifaddrs(&addresses))
		return fail(-errno, "cannot list the service's network interfaces: %m");
	for (const struct ifaddrs *each = addresses; each; each = each->ifa_next) {
		struct found_route route = { netns->inode, 0 };

		route.ifindex = is_routable(each) ? if_nametoindex(each->ifa_name) : 0;
		if (route.ifindex)
			err = route_cover(target, route) ?: err;
	}
	freeifaddrs(addresses);
	return err;
}

int target_announce(struct target *target, bool expects_new_clients)
{
	struct announcer *announcer = &target->announcer;
	int err = 0;

	announcer->is_on = true;
	vector_each(netns, &target->namespaces) {
		if (!expects_new_clients || ids_contain(&announcer->netns_done, netns->inode))
			continue;
		vector_append(&announcer->netns_done, netns->inode);
		err = netns_cover(target, netns) ?: err;
	}
	vector_each(route, &target->found.routes)
		err = route_cover(target, *route) ?: err;
	return err;
}

void target_stop_announcing(struct target *target)
{
	struct announcer *announcer = &target->announcer;

	if (announcer->links.count)
		explain(target->group.name, "detached the announcer");
	vector_each(link, &announcer->links) {
		const struct netns *netns =
			namespaces_find(&target->namespaces, (*link)->route.netns);

		tc_link_put(target->observer, *link, netns ? netns->fd : -1);
	}
	vector_free(&announcer->links);
	ids_free(&announcer->netns_done);
	announcer->is_on = false;
}

bool target_is_announcing(const struct target *target)
{
	return target->announcer.is_on;
}
