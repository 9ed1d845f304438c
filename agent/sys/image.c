// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/image.h"

#include <fcntl.h>
#include <string.h>

#include "base/auto.h"
#include "base/text.h"
#include "sys/pseudofile.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define STAT_COMM 2
#define STAT_START_CODE 26
#define STAT_START_STACK 28

static uint64_t stat_field(const char *stat, int number)
{
	/* The name may have spaces and brackets in it. */
	const char *at = strrchr(stat, ')');

	for (int field = STAT_COMM; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static void status_line_take(struct image *image, const char *line)
{
	const char *value = strchrnul(line, '\t');

	if (text_starts_with(line, "VmExe:") || text_starts_with(line, "VmLib:"))
		image->code_kb += strtoull(value, NULL, 10);
	else if (text_starts_with(line, "Seccomp:"))
		image->has_seccomp_filter = strtoul(value, NULL, 10);
	else if (text_starts_with(line, "x86_Thread_features:"))
		image->has_shadow_stack = strstr(value, "shstk");
}

/* The file is read by lines, since the list of groups can make it any size. */
static int status_read_image(struct image *image, const char *directory)
{
	AUTO_FCLOSE FILE *status = fopen(string_format("%s/status", directory).text, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!status)
		return -ESRCH;
	while (getline(&line, &capacity, status) > 0)
		status_line_take(image, line);
	/* A thread that has exited has no memory. */
	return image->code_kb ? 0 : -ESRCH;
}

int image_read(struct image *image, pid_t pid, pid_t tid)
{
	struct string directory = string_format("/proc/%d/task/%d", pid, tid);
	char stat[2048];

	if (pseudofile_read(AT_FDCWD, string_format("%s/stat", directory.text).text, stat,
			    sizeof(stat)))
		return -ESRCH;
	*image = (struct image){
		.code_address = stat_field(stat, STAT_START_CODE),
		.stack_address = stat_field(stat, STAT_START_STACK),
	};
	return status_read_image(image, directory.text);
}
