// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/lockdown.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>

#include "base/auto.h"
#include "sys/pseudofile.h"

/* A container has no securityfs. This mount is attached nowhere, and ends with its descriptor. */
static int securityfs_open(void)
{
	AUTO_CLOSE int context = fsopen("securityfs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

bool lockdown_is_on(void)
{
	char levels[64];

	if (pseudofile_read(AT_FDCWD, "/sys/kernel/security/lockdown", levels, sizeof(levels))) {
		AUTO_CLOSE int mount_fd = securityfs_open();

		pseudofile_read(mount_fd, "lockdown", levels, sizeof(levels));
	}
	return strchr(levels, '[') && !strstr(levels, "[none]");
}
