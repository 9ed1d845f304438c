// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/exec_env.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "drain/machine.h"
#include "join/peer.h"
#include "sys/capabilities.h"

static uint64_t privileges_own(const struct cgroup *group)
{
	static const struct {
		unsigned int capability;
		enum privilege privilege;
	} grants[] = {
		{ CAP_KILL, PRIVILEGE_KILL },
		{ CAP_SYS_PTRACE, PRIVILEGE_SYS_PTRACE },
		{ CAP_NET_ADMIN, PRIVILEGE_NET_ADMIN },
		{ CAP_SYS_ADMIN, PRIVILEGE_SYS_ADMIN },
		{ CAP_DAC_READ_SEARCH, PRIVILEGE_READ_FILES },
	};
	uint64_t capabilities = capabilities_of(0), privileges = 0;

	for (size_t i = 0; i < ARRAY_SIZE(grants); i++)
		if (capabilities >> grants[i].capability & 1)
			privileges |= grants[i].privilege;
	if (!faccessat(group->dir_fd, "cgroup.kill", W_OK, AT_EACCESS) &&
	    !faccessat(group->dir_fd, "cgroup.freeze", W_OK, AT_EACCESS))
		privileges |= PRIVILEGE_WRITE_CGROUP;
	return privileges;
}

struct exec_env exec_env_own(const struct cgroup *group)
{
	struct stat root = {};

	stat("/", &root);
	return (struct exec_env){
		.privileges = privileges_own(group),
		.root_device = root.st_dev,
		.root_inode = root.st_ino,
		.mount_ns = peer_namespace(getpid(), "mnt"),
		.cgroup_ns = peer_namespace(getpid(), "cgroup"),
		.pid_ns = peer_namespace(getpid(), "pid"),
		.net_ns = peer_namespace(getpid(), "net"),
	};
}

struct json_object *exec_env_to_json(const struct exec_env *env)
{
	struct json_object *json = json_new();

	json_set_number(json, "privileges", env->privileges);
	json_set_number(json, "root_device", env->root_device);
	json_set_number(json, "root_inode", env->root_inode);
	json_set_number(json, "mount_ns", env->mount_ns);
	json_set_number(json, "cgroup_ns", env->cgroup_ns);
	json_set_number(json, "pid_ns", env->pid_ns);
	json_set_number(json, "net_ns", env->net_ns);
	return json;
}

struct exec_env exec_env_from_json(const struct json_object *json)
{
	return (struct exec_env){
		.privileges = json_number(json, "privileges"),
		.root_device = json_number(json, "root_device"),
		.root_inode = json_number(json, "root_inode"),
		.mount_ns = json_number(json, "mount_ns"),
		.cgroup_ns = json_number(json, "cgroup_ns"),
		.pid_ns = json_number(json, "pid_ns"),
		.net_ns = json_number(json, "net_ns"),
	};
}

/* Whether a --busy-file path means a different file in each process, even with the same mounts. */
static bool busy_file_is_private(const struct options *options)
{
	for (size_t i = 0; i < options->listed_count; i++) {
		AUTO_FREE char *path = option_path(options, options->listed[i].text);

		if (options->listed[i].id == OPTION_BUSY_FILE &&
		    (*path != '/' || text_starts_with(path, "/proc/") ||
		     text_starts_with(path, "/dev/fd/")))
			return true;
	}
	return false;
}

/* Besides --busy-file, paths are used to pin and record a gate, and by a container's runtime. */
static bool options_use_files(const struct options *options)
{
	return options->given[OPTION_BUSY_FILE] || drain_may_leave_gate(options) ||
	       (options_strength(options) >= STRENGTH_STOP && options->container);
}

static bool options_use_paths(const struct options *options)
{
	return options_use_files(options) ||
	       (options_strength(options) >= STRENGTH_STOP && (options->unit || options->self));
}

static bool paths_are_shared(const struct exec_env *one, const struct exec_env *other)
{
	return one->mount_ns == other->mount_ns && one->cgroup_ns == other->cgroup_ns &&
	       one->root_device == other->root_device && one->root_inode == other->root_inode;
}

bool exec_env_covers(const struct exec_env *leader, const struct exec_env *caller,
		     const struct options *options)
{
	bool is_stop = options_strength(options) >= STRENGTH_STOP;
	uint64_t lacking = caller->privileges & ~leader->privileges;

	/* It changes nothing, but reports pids. */
	if (options->verb == VERB_STATUS)
		return leader->pid_ns == caller->pid_ns && !busy_file_is_private(options) &&
		       (!options->given[OPTION_BUSY_FILE] || paths_are_shared(leader, caller));
	if (lacking & ~(is_stop ? 0 : (uint64_t)PRIVILEGE_KILL))
		return false;
	/* Without CAP_SYS_ADMIN, a process can work only in its own network namespace. */
	if (leader->net_ns != caller->net_ns && !(leader->privileges & PRIVILEGE_SYS_ADMIN))
		return false;
	/* A stop reports pids, and may leave a holder process that dies with its PID namespace. */
	if (is_stop && leader->pid_ns != caller->pid_ns)
		return false;
	return !busy_file_is_private(options) &&
	       (!options_use_paths(options) || paths_are_shared(leader, caller));
}

/* systemd gives the ExecStop= of a unit with PrivateTmp= or the like a mount namespace of its own.
 */
bool exec_env_covers_on_same_systemd(const struct exec_env *leader, const struct exec_env *caller,
				     const struct options *options)
{
	struct exec_env seen = *caller;

	if (!options_use_files(options))
		seen.mount_ns = leader->mount_ns;
	return exec_env_covers(leader, &seen, options);
}
