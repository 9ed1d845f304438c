// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Calls the functions of observe/target.h, one for each line on stdin, and answers each with a line
 * of JSON. A line is a digit that names a handle, a command and its arguments: `0 open
 * /some/cgroup`.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/json.h"
#include "base/log.h"
#include "observe/background.h"
#include "observe/target.h"
#include "sys/netns.h"

#define HANDLES 10

static struct observer *observer;
static struct target_change *change;

/* Bit N makes the Nth call from now fail. The Makefile has the linker put these in between. */
static unsigned long failing_updates, failing_links;

typeof(bpf_map_update_elem) __real_bpf_map_update_elem, __wrap_bpf_map_update_elem;
typeof(bpf_link_create) __real_bpf_link_create, __wrap_bpf_link_create;

static bool call_fails(unsigned long *failing)
{
	bool fails = *failing & 1;

	*failing >>= 1;
	if (fails)
		errno = ENOMEM;
	return fails;
}

int __wrap_bpf_map_update_elem(int fd, const void *key, const void *value, __u64 flags)
{
	return call_fails(&failing_updates) ? -ENOMEM :
					      __real_bpf_map_update_elem(fd, key, value, flags);
}

int __wrap_bpf_link_create(int program_fd, int target_fd, enum bpf_attach_type type,
			   const struct bpf_link_create_opts *how)
{
	return call_fails(&failing_links) ?
		       -ENOMEM :
		       __real_bpf_link_create(program_fd, target_fd, type, how);
}

static char *word_next(void)
{
	return strtok(NULL, " \n");
}

/* The options are completed before they are set, so that a bad rule gets as far as the target. */
static int options_read(struct options *options)
{
	const char *name;
	int err;

	*options = (struct options){ .verb = VERB_STOP };
	err = options_complete(options);
	while (!err && (name = word_next()))
		err = options_set(options, option_find(name), word_next());
	return err;
}

static int command_open(struct target **target)
{
	AUTO(cgroup_close) struct cgroup group = {};
	struct options options;
	int err = cgroup_open(&group, word_next()) ?: options_read(&options);

	return err ?: target_open(target, observer, &group, &options);
}

static int command_prepare(void)
{
	struct options options;

	target_change_free(&change);
	return options_read(&options) ?: target_change_prepare(&change, &options, clock_now_ns());
}

static void json_set_hex(struct json_object *json, const char *key, const void *bytes, size_t size)
{
	AUTO_FREE char *hex = must(malloc(2 * size + 1));

	for (size_t i = 0; i < size; i++)
		sprintf(hex + 2 * i, "%02x", ((const unsigned char *)bytes)[i]);
	json_set_text(json, key, hex);
}

static void target_describe(const struct target *target, struct json_object *json)
{
	const struct evidence *evidence = &target_findings(target)->evidence;
	const struct snapshot *seen = target_snapshot(target);

	json_set_number(json, "taken_ns", seen->taken_ns);
	json_set_number(json, "writes", evidence->writes.count);
	if (evidence->threads.count)
		json_set_number(json, "call_age_ns", evidence->threads.items[0].call_age_ns);
	json_set_hex(json, "config", target_config(target), sizeof(struct target_config));
	json_set_hex(json, "rules", target_rules(target), sizeof(struct rules));
	json_set_hex(json, "job_rule", &target_jobs(target)->rule, sizeof(struct job_rule));
	json_set_number(json, "sealed", target_config(target)->sealed);
	json_set_number(json, "busy_files", seen->counts.work[WORK_BUSY_FILE]);
	json_set_number(json, "namespaces", target_namespaces(target)->count);
	json_set_text(json, "incomplete", seen->incomplete);
}

static int own_netns_await(void *pipe_fd)
{
	char byte;

	return read(*(int *)pipe_fd, &byte, 1) ? 0 : (int)netns_own_inode();
}

/* Fails unless a thread finds our own network namespace while the main one is in the target's. */
static int command_visit(const struct target *target)
{
	AUTO(netns_leave) struct netns_visit visit = {};
	__u32 home = netns_own_inode(), found;
	struct background thread;
	int ends[2], err;

	if (pipe(ends))
		return fail(-errno, "cannot make a pipe: %m");
	background_begin(&thread, own_netns_await, &ends[0]);
	err = netns_enter(&visit, target_namespaces(target)->items[0].fd);
	close(ends[1]);
	found = background_end(&thread);
	close(ends[0]);
	return err ?: found == home ? 0 : fail(-EINVAL, "the thread is in %u", found);
}

static int command_run(const char *command, struct target **target)
{
	if (!strcmp(command, "open"))
		return command_open(target);
	if (!strcmp(command, "prepare"))
		return command_prepare();
	if (!strcmp(command, "commit"))
		return target_commit(*target, change);
	if (!strcmp(command, "seal"))
		return target_set_seal(*target, &(struct seal){ .sealed = true });
	if (!strcmp(command, "track"))
		return target_track(*target);
	if (!strcmp(command, "trace"))
		return target_trace_writes(*target);
	if (!strcmp(command, "get-trace"))
		return target_get_writes_trace(*target);
	if (!strcmp(command, "visit"))
		return command_visit(*target);
	if (!strcmp(command, "announce"))
		return target_announce(*target, true);
	if (!strcmp(command, "sample"))
		return target_sample(*target, clock_now_ns());

	if (!strcmp(command, "drop"))
		target_change_free(&change);
	else if (!strcmp(command, "want"))
		target_want_sample(*target, strtoull(word_next(), NULL, 10));
	else if (!strcmp(command, "end-drain"))
		target_end_drain(*target);
	else if (!strcmp(command, "close"))
		target_close(target);
	else if (!strcmp(command, "fail-updates"))
		failing_updates = strtoul(word_next(), NULL, 10);
	else if (!strcmp(command, "fail-links"))
		failing_links = strtoul(word_next(), NULL, 10);
	else if (strcmp(command, "show") != 0)
		return fail(-EINVAL, "no command %s", command);
	return 0;
}

int main(void)
{
	struct target *targets[HANDLES] = {};
	char line[1024];

	if (observer_open(&observer, OBSERVER_TRACKS)) {
		log_error("%s", failure_text());
		return EXIT_FAILURE;
	}
	while (fgets(line, sizeof(line), stdin)) {
		struct target **target = &targets[*strtok(line, " ") - '0'];
		AUTO_JSON struct json_object *json = json_new();

		json_set_text(json, "error",
			      command_run(word_next(), target) ? failure_text() : NULL);
		if (*target)
			target_describe(*target, json);
		puts(json_line(json));
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
