// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/link_store.h"

#include <bpf/bpf.h>
#include <sys/mount.h>

#include "base/auto.h"
#include "base/text.h"

void link_store_open(struct link_store *store)
{
	AUTO_CLOSE int context = fsopen("bpf", FSOPEN_CLOEXEC);

	*store = (struct link_store){ .mount_fd = -1 };
	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		store->mount_fd = fsmount(context, FSMOUNT_CLOEXEC, 0);
}

void link_store_close(struct link_store *store)
{
	fd_close(&store->mount_fd);
}

static struct string pin_path(const struct link_store *store, unsigned long long pin)
{
	return string_format("/proc/self/fd/%d/%llu", store->mount_fd, pin);
}

struct stored_link link_store_keep(struct link_store *store, int link_fd)
{
	unsigned long long pin = ++store->pins_made;

	if (store->mount_fd < 0 || bpf_obj_pin(link_fd, pin_path(store, pin).text))
		return (struct stored_link){ .fd = link_fd };
	close(link_fd);
	return (struct stored_link){ .pin = pin, .fd = -1 };
}

void link_store_drop(const struct link_store *store, const struct stored_link *link)
{
	if (link->pin)
		unlink(pin_path(store, link->pin).text);
	else
		close(link->fd);
}
