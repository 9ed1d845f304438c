/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A caller's execution environment: what it is allowed to do, and the namespaces that give its
 * paths and pids their meaning. A leader carries out a request only if that gives the same result
 * as in the caller's own process.
 */
#pragma once

#include "base/json.h"
#include "options/options.h"
#include "sys/cgroup.h"

/* These values are part of the join protocol. */
enum privilege {
	PRIVILEGE_KILL = 1 << 0,
	PRIVILEGE_SYS_PTRACE = 1 << 1,
	PRIVILEGE_NET_ADMIN = 1 << 2,
	PRIVILEGE_SYS_ADMIN = 1 << 3,
	PRIVILEGE_READ_FILES = 1 << 4,
	PRIVILEGE_WRITE_CGROUP = 1 << 5,
};

/* Namespaces are given by their inode numbers. */
struct exec_env {
	uint64_t privileges;
	uint64_t root_device;
	uint64_t root_inode;
	uint64_t mount_ns;
	uint64_t cgroup_ns;
	uint64_t pid_ns;
	uint64_t net_ns;
};

struct exec_env exec_env_own(const struct cgroup *group);

struct json_object *exec_env_to_json(const struct exec_env *env);
struct exec_env exec_env_from_json(const struct json_object *json);

/* Whether a process in the environment `leader` can carry out `options` for one in `caller`. */
bool exec_env_covers(const struct exec_env *leader, const struct exec_env *caller,
		     const struct options *options);

/* The same, where the two are known to reach the same systemd through the same systemctl. */
bool exec_env_covers_on_same_systemd(const struct exec_env *leader, const struct exec_env *caller,
				     const struct options *options);
