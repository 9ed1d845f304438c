// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/mounts.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/log.h"

/* mountinfo writes a space as \040. */
static void field_unescape(char *to, const char *field)
{
	for (char *end = to + PATH_MAX - 1; *field && to < end; to++) {
		if (field[0] == '\\' && strspn(field + 1, "01234567") >= 3) {
			*to = (char)((field[1] - '0') << 6 | (field[2] - '0') << 3 |
				     (field[3] - '0'));
			field += 4;
		} else {
			*to = *field++;
		}
	}
	*to = '\0';
}

static uint64_t mount_id_at(int dir_fd, const char *path)
{
	struct statx info;

	return statx(dir_fd, path, AT_EMPTY_PATH, STATX_MNT_ID, &info) ? 0 : info.stx_mnt_id;
}

/* Returns the mount's id, or 0 if it is not cgroup v2. */
static uint64_t mount_parse(struct mount *mount, char *line)
{
	const char *fields[5];

	if (!strstr(line, " - cgroup2 "))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ") ?: "";
	field_unescape(mount->root, fields[3]);
	field_unescape(mount->point, fields[4]);
	return strtoull(fields[0], NULL, 10);
}

static int mount_find(struct mount *mount, uint64_t wanted_id)
{
	AUTO_FCLOSE FILE *table = fopen("/proc/self/mountinfo", "re");
	AUTO_FREE char *line = NULL;
	struct mount each;
	bool found = false;
	size_t size = 0;

	if (!table)
		return fail(-errno, "cannot read /proc/self/mountinfo: %m. Mount /proc.");
	while (getline(&line, &size, table) > 0) {
		uint64_t id = mount_parse(&each, line);

		/* A later mount may have covered it. */
		if (!id || id != (wanted_id ?: mount_id_at(AT_FDCWD, each.point)))
			continue;
		if (!found || strlen(each.root) < strlen(mount->root))
			*mount = each;
		found = true;
	}
	if (!found)
		return fail(-ENODEV,
			    "cgroup v2 is not mounted. Boot with "
			    "systemd.unified_cgroup_hierarchy=1, or `mount -t cgroup2 none DIR`.");
	return 0;
}

int mount_find_widest(struct mount *mount)
{
	return mount_find(mount, 0);
}

int mount_find_by_fd(struct mount *mount, int dir_fd)
{
	return mount_find(mount, mount_id_at(dir_fd, ""));
}
