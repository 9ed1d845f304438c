// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/doors.h"

#include <string.h>

void doorways_free(struct doorways *doorways)
{
	vector_free(doorways);
}

struct doorway *doorways_find(const struct doorways *doorways, const struct endpoint *at)
{
	vector_each(way, doorways)
		if (!memcmp(&way->at, at, sizeof(*at)))
			return way;
	return NULL;
}

static bool is_v6_wildcard(const struct endpoint *at)
{
	return !(at->addr[0] | at->addr[1] | at->addr[2] | at->addr[3]);
}

/* Loosely: to end a hold too soon costs a refusal, but too late keeps a live service cut off. */
bool endpoint_succeeds(const struct endpoint *at, const struct endpoint *door)
{
	struct endpoint any = endpoint_wildcard(door), at_any = endpoint_wildcard(at);

	return at->port == door->port &&
	       (is_v6_wildcard(at) || !memcmp(at, door, sizeof(*at)) ||
		!memcmp(at, &any, sizeof(*at)) || !memcmp(&at_any, door, sizeof(*at)));
}

static bool doorways_use_port(const struct doorways *doorways, __u32 port)
{
	vector_each(way, doorways)
		if (way->at.port == port)
			return true;
	return false;
}

static void doorways_add_at(struct doorways *doorways, const struct listener *listener,
			    struct endpoint at)
{
	struct doorway *way = doorways_find(doorways, &at);
	struct door *door;

	if (!way) {
		vector_append(doorways, ((struct doorway){ .at = at }));
		way = &doorways->items[doorways->count - 1];
		way->door.ifindex = listener->found.ifindex;
	}
	door = &way->door;

	if (listener->foreign) {
		if (door->listener_count && door->sibling_count < DOOR_SIBLINGS_MAX)
			door->siblings[door->sibling_count++] = listener->found.inode;
		return;
	}
	if (door->ifindex != listener->found.ifindex)
		door->ifindex = 0;
	if (door->listener_count < DOOR_LISTENERS_MAX)
		door->listeners[door->listener_count++] = listener->found.ref;
	way->lenient |= listener->found.sends_cookies;
}

static void doorways_add(struct doorways *doorways, const struct listener *listener)
{
	const struct endpoint *at = &listener->found.at;

	doorways_add_at(doorways, listener, *at);
	if (is_v6_wildcard(at) && !listener->found.v6_only)
		doorways_add_at(doorways, listener, endpoint_v4(0, at->port));
}

void doorways_plan(struct doorways *doorways, const struct listeners *listeners, __u32 netns,
		   bool spare_cookies)
{
	vector_each(listener, listeners)
		if (!listener->found.is_unix && listener->found.netns == netns &&
		    !listener->foreign)
			doorways_add(doorways, listener);

	/* An outsider's exact address gets an open door of its own, or our wildcard would hide it.
	 */
	vector_each(listener, listeners)
		if (listener->found.netns == netns && listener->foreign &&
		    doorways_use_port(doorways, listener->found.at.port))
			doorways_add(doorways, listener);

	vector_each(way, doorways)
		if (way->lenient && spare_cookies)
			way->door = (struct door){};
}
