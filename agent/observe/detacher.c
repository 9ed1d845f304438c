// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/detacher.h"

#include <unistd.h>

void detacher_init(struct detacher *detacher)
{
	*detacher = (struct detacher){ .lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_closed = PTHREAD_COND_INITIALIZER };
}

void detacher_destroy(struct detacher *detacher)
{
	background_end(&detacher->thread);
	vector_free(&detacher->links);
}

static int links_close(void *context)
{
	struct detacher *detacher = context;

	pthread_mutex_lock(&detacher->lock);
	while (detacher->links.count) {
		int fd = detacher->links.items[0].fd;

		pthread_mutex_unlock(&detacher->lock);
		close(fd);
		pthread_mutex_lock(&detacher->lock);
		vector_remove(&detacher->links, &detacher->links.items[0]);
		pthread_cond_signal(&detacher->has_closed);
	}
	pthread_mutex_unlock(&detacher->lock);
	return 0;
}

void detacher_add(struct detacher *detacher, struct unused_link link)
{
	bool was_idle;

	pthread_mutex_lock(&detacher->lock);
	was_idle = !detacher->links.count;
	vector_append(&detacher->links, link);
	pthread_mutex_unlock(&detacher->lock);
	if (was_idle) {
		background_end(&detacher->thread);
		background_begin(&detacher->thread, links_close, detacher);
	}
}

static struct unused_link *link_find(const struct detacher *detacher, struct found_route route)
{
	vector_each(link, &detacher->links)
		if (link->route.netns == route.netns && link->route.ifindex == route.ifindex)
			return link;
	return NULL;
}

void detacher_clear_route(struct detacher *detacher, struct found_route route)
{
	struct unused_link *link;

	pthread_mutex_lock(&detacher->lock);
	while ((link = link_find(detacher, route))) {
		if (link == detacher->links.items) {
			pthread_cond_wait(&detacher->has_closed, &detacher->lock);
		} else {
			close(link->fd);
			vector_remove(&detacher->links, link);
		}
	}
	pthread_mutex_unlock(&detacher->lock);
}
