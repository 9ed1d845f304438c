// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/systemd.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/auto.h"
#include "policy/layouts.h"

static int systemctl_start(pid_t *pid, const char *const *argv, int output_fd)
{
	AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t streams;
	AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&streams);
	posix_spawn_file_actions_adddup2(&streams, output_fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&streams, output_fd, STDERR_FILENO);
	return -posix_spawnp(pid, argv[0], &streams, &attributes, (char *const *)argv, environ);
}

/* `said` is the last line that it printed. */
static int systemctl(const char *verb, const char *flag, struct phrase unit, struct phrase *said)
{
	const char *const argv[] = { "systemctl", "--no-pager", verb, flag, "--", unit.text, NULL };
	AUTO_FCLOSE FILE *output = NULL;
	int ends[2], status = 0, err;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return fail(-errno, "cannot run systemctl: %m");
	output = must(fdopen(ends[0], "r"));
	err = systemctl_start(&pid, argv, ends[1]);
	close(ends[1]);
	if (err)
		return fail(err, "cannot run systemctl: %s", strerror(-err));
	while (fgets(said->text, sizeof(said->text), output))
		said->text[strcspn(said->text, "\n")] = '\0';
	waitpid(pid, &status, 0);
	return status ? fail(-EIO, "`systemctl %s %s` failed: %s", verb, unit.text, said->text) : 0;
}

/* Empty if it is no unit of this machine's systemd. */
static struct phrase unit_property(const struct cgroup *group, const char *name)
{
	struct phrase said = {};

	if (!layout_is_system_unit(group->name) || access("/run/systemd/system", F_OK) ||
	    systemctl("show", phrase("--property=%s", name).text, layout_unit_name(group->name),
		      &said) ||
	    !text_starts_with(said.text, name))
		return (struct phrase){};
	return phrase("%s", said.text + strlen(name) + 1);
}

bool systemd_manages(const struct cgroup *group)
{
	return !strcmp(unit_property(group, "ControlGroup").text, group->name);
}

pid_t systemd_sole_victim(const struct cgroup *group)
{
	struct phrase mode = unit_property(group, "KillMode");

	if ((strcmp(mode.text, "process") != 0 && strcmp(mode.text, "none") != 0) ||
	    !systemd_manages(group))
		return 0;
	return (pid_t)strtol(unit_property(group, "MainPID").text, NULL, 10) ?: -1;
}

bool systemd_knows(const char *unit)
{
	struct phrase said = {};

	return !access("/run/systemd/system", F_OK) &&
	       !systemctl("show", "--property=LoadState", phrase("%s", unit), &said) &&
	       !strcmp(said.text, "LoadState=loaded");
}

int systemd_stop(const struct cgroup *group, bool waits)
{
	return systemctl("stop", waits ? "--quiet" : "--no-block", layout_unit_name(group->name),
			 &(struct phrase){});
}
