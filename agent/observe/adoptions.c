// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/adoptions.h"

#include "base/timer.h"
#include "observe/observer_private.h"
#include "sys/rights.h"

struct adoptions {
	struct ring_buffer *ring;
	struct event *readable;
};

static int record_skip(void *context, void *record, size_t size)
{
	(void)context;
	(void)record;
	(void)size;
	return 0;
}

int adoptions_subscribe(struct adoptions **opened, const struct observer *observer,
			struct event_base *loop, event_callback_fn handler, void *context)
{
	int fd = bpf_map__fd(observer->tracker->maps.adoptions);
	struct ring_buffer *ring = ring_buffer__new(fd, record_skip, NULL, NULL);

	if (!ring)
		return rights_explain_bpf(-errno, "read a BPF ring buffer");
	*opened = NEW(struct adoptions);
	**opened = (struct adoptions){ ring, must(event_new(loop, fd, EV_READ, handler, context)) };
	return 0;
}

void adoptions_unsubscribe(struct adoptions **closing)
{
	struct adoptions *adoptions = *closing;

	if (!adoptions)
		return;
	event_release(&adoptions->readable);
	ring_buffer__free(adoptions->ring);
	free(adoptions);
	*closing = NULL;
}

int adoptions_await(struct adoptions *adoptions)
{
	event_add(adoptions->readable, NULL);
	return ring_buffer__consume(adoptions->ring);
}
