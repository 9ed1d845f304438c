// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tries each feature and never reads a version number. It attaches nothing to any service. */
#include <bpf/btf.h>
#include <signal.h>

#include "base/escape.h"
#include "cli/trial.h"
#include "cli/verbs.h"
#include "report/libraries.h"
#include "sys/diag.h"
#include "sys/mounts.h"
#include "sys/procs.h"
#include "sys/rights.h"
#include "sys/statedir.h"

static int check_capabilities(void)
{
	return rights_check_capabilities(VERB_DOCTOR);
}

static int check_cgroup2(void)
{
	AUTO(cgroup_close) struct cgroup top = {};
	struct mount mount;

	return mount_find_widest(&mount) ?: cgroup_open_path(&top, mount.point);
}

static int check_btf(void)
{
	int err = rights_check_btf();
	struct btf *kernel = err ? NULL : btf__load_vmlinux_btf();

	if (!err && !kernel)
		return fail(-errno, "cannot parse the kernel's BTF: %m. Add -v to see why.");
	btf__free(kernel);
	return err;
}

static int check_pins(void)
{
	return statedir_prepare_pins() ?: gate_probe_pin(statedir_scratch("pins/").text);
}

/* A check has one of the two functions. */
static const struct check {
	const char *name;
	int (*run)(void);
	int (*run_on_dummy)(struct trial *trial);
	bool required;
	const char *purpose;
} checks[] = {
	{ "capabilities", check_capabilities, NULL, true, "to load BPF programs and to signal" },
	{ "cgroup2", check_cgroup2, NULL, true, "to find a service's processes" },
	{ "btf", check_btf, NULL, true, "to read the kernel's structures" },
	{ "programs", NULL, trial_check_programs, true, "to see what is in flight" },
	{ "tcp-gate", NULL, trial_check_tcp_gate, true, "to refuse new TCP connections" },
	{ "state", statedir_probe, NULL, true, "so that a second drain can join the first" },
	{ "unix-gate", NULL, trial_check_unix_gate, false, "to refuse new Unix connections" },
	{ "destroy", diag_probe_destroy, NULL, false,
	  "to end a worker's waiting fetch from Redis" },
	{ "pins", check_pins, NULL, false, "to stay closed after suspend and --on-timeout leave" },
	{ "tls-read", NULL, trial_check_tls_read, false, "to count requests inside TLS" },
	{ "tls-announce", NULL, trial_check_tls_announce, false, "for --tls announce" },
};

static const char *verdict_word(const struct check *check, int result)
{
	if (result < 0)
		return check->required ? "MISSING" : "limited";
	return result == NOT_TRIED ? "untried" : "ok";
}

static bool checks_run(struct json_object *list, bool prints, struct tls_inventory *libraries)
{
	AUTO(trial_end) struct trial trial;
	bool usable = true;

	trial_begin(&trial);
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		struct json_object *entry = json_append_object(list);
		int result = check->run ? check->run() : check->run_on_dummy(&trial);
		AUTO_FREE char *detail =
			text_for_terminal(result ? failure_text() : check->purpose);

		usable &= result >= 0 || !check->required;
		json_set_text(entry, "name", check->name);
		json_set_flag(entry, "ok", !result);
		json_set_flag(entry, "tried", result != NOT_TRIED);
		json_set_flag(entry, "required", check->required);
		json_set_text(entry, "problem", result ? failure_text() : NULL);
		if (prints)
			printf("%-8s %-13s %s\n", verdict_word(check, result), check->name, detail);
	}
	tls_inventory_restrict(libraries, trial_tls_obstacles(&trial));
	return usable;
}

/* Prints its own error, and returns 0 or the exit code. */
static int target_survey(struct cgroup *group, const struct options *options,
			 struct tls_inventory *libraries)
{
	AUTO(process_list_free) struct process_list processes = {};
	unsigned long long self = getpid();
	int code = cli_open_target(group, options);

	if (code)
		return code;
	if (procs_check_visible(group) ||
	    procs_list(group, &(struct ids){ .items = &self, .count = 1 }, &processes))
		return report_failure(EXIT_ERROR);
	tls_inventory_take(libraries, &processes);
	return 0;
}

static void target_report(struct json_object *result, bool prints, const struct cgroup *group,
			  const struct tls_inventory *libraries)
{
	json_set_text(result, "cgroup", group->name);
	libraries_set(result, libraries);
	if (!prints)
		return;
	putchar('\n');
	page_line(stdout, "%s:%s", group->name,
		  libraries->count ? "" : " no TLS library was found");
	libraries_write(stdout, libraries);
}

int verb_doctor(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO_JSON struct json_object *result = json_new();
	AUTO(tls_inventory_free) struct tls_inventory libraries = {};
	AUTO(cgroup_close) struct cgroup group = {};
	bool usable, prints = !options->json && !options->quiet;
	int code = options_count_targets(options) ? target_survey(&group, options, &libraries) : 0;
	sigset_t all, inherited;

	if (code)
		return code;
	rights_quieten_libbpf();
	/* A signal has to wait, or it would leave the dummy's cgroup behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited);
	usable = checks_run(json_set_list(result, "checks"), prints, &libraries);
	sigprocmask(SIG_SETMASK, &inherited, NULL);

	json_set_flag(result, "ok", usable);
	if (group.path)
		target_report(result, prints, &group, &libraries);
	if (options->json)
		puts(json_line(result));
	fflush(stdout);
	if (prints && !usable)
		log_note("no service can be drained here until each MISSING line is put right");
	return usable ? EXIT_SUCCESS : EXIT_ERROR;
}
