// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/choice.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "policy/work_words.h"

/* This leaves room for a Java class path ahead of the main class. */
#define COMMAND_LINE_BYTES_MAX (32 << 10)
#define TITLE_BYTES_MAX 1024

/* A target with more main processes than this is no single program, and would be slow to read. */
#define MAINS_MAX 64

/* The target's main processes. `programs` has an item for each of `processes`, in their order. */
struct mains {
	struct process_list processes;
	struct VECTOR(struct program) programs;
};

static void mains_free(struct mains *mains)
{
	vector_each(program, &mains->programs) {
		free((char *)program->executable);
		free((char *)program->command_line);
	}
	vector_free(&mains->programs);
	process_list_free(&mains->processes);
}

/* Reading a command line waits for the process's memory lock, so it is done only if it matters. */
static bool command_line_matters(const struct program *program, const struct catalog *catalog)
{
	vector_each(entry, catalog)
		if (entry->profile && entry->profile->arguments.count &&
		    program_is_among(program, &entry->profile->programs))
			return true;
	return program_is_interpreter(program);
}

static struct program program_read(const struct process *process, const struct catalog *catalog)
{
	struct program program = { .executable = process_executable(process->pid),
				   .comm = process->comm,
				   .caught_signals = process_handled_signals(process->pid) };

	if (command_line_matters(&program, catalog))
		program.command_line = process_command_line(process->pid, COMMAND_LINE_BYTES_MAX,
							    &program.command_line_bytes);
	return program;
}

static void mains_read(struct mains *mains, const struct catalog *catalog,
		       const struct cgroup *group, const struct ids *callers)
{
	AUTO(process_list_free) struct process_list all = {};

	/* A list that is not whole may lack the very process that rules a profile out. */
	if (procs_list(group, callers, &all))
		return;
	process_list_programs(&all, &mains->processes);
	if (mains->processes.count > MAINS_MAX)
		mains->processes.count = 0;
	vector_each(process, &mains->processes)
		vector_append(&mains->programs, program_read(process, catalog));
}

/* A profile that was asked for by name is taken to be about whatever runs, if nothing fits it. */
static void processes_pick(struct profile_choice *choice, const struct mains *mains)
{
	const struct profile *profile = choice->profile;
	bool one_fits = false, all_are_accessories = true;

	vector_each(program, &mains->programs) {
		one_fits |= program_fits(program, profile);
		all_are_accessories &= program_is_accessory(program);
	}
	choice->is_alone = choice->catches_signal = true;
	for (size_t i = 0; i < mains->programs.count; i++) {
		const struct program *program = &mains->programs.items[i];

		if (one_fits ? program_fits(program, profile) :
			       all_are_accessories || !program_is_accessory(program)) {
			vector_append(&choice->processes, mains->processes.items[i]);
			choice->catches_signal &= program_catches(program, profile->options.signal);
		} else {
			choice->is_alone &= program_goes_with(program, profile);
		}
	}
}

/* Leaves in the catalog only the profile that --profile stands for. */
static int catalog_load_named(struct catalog *catalog, const struct options *options)
{
	struct catalog_entry entry = {};
	int err = options->profile_file.path ?
			  profile_parse(&entry.profile, &options->profile_file) :
			  profile_look_up_name(&entry, options->profile);

	vector_append(catalog, entry);
	return err;
}

int profile_choose(struct profile_choice *choice, const struct options *options,
		   const struct cgroup *group, const struct ids *callers)
{
	AUTO(catalog_free) struct catalog catalog = {};
	AUTO(mains_free) struct mains mains = {};
	bool is_auto = profile_option_is(options, "auto");
	struct catalog_entry *chosen;

	if (profile_option_is(options, "none"))
		return 0;
	if (is_auto)
		catalog_load(&catalog, PROFILE_DIRECTORY);
	else if (catalog_load_named(&catalog, options))
		return -EINVAL;
	vector_each(entry, &catalog)
		if (!entry->profile)
			choice->warning =
				string_format("a profile is left out: %s", entry->refusal.text);

	mains_read(&mains, &catalog, group, callers);
	chosen = is_auto ? catalog_match(&catalog, mains.programs.items, mains.programs.count) :
			   catalog.items;
	if (!chosen)
		return 0;
	choice->profile = chosen->profile;
	chosen->profile = NULL;
	processes_pick(choice, &mains);
	return 0;
}

void profile_choice_free(struct profile_choice *choice)
{
	profile_free(&choice->profile);
	process_list_free(&choice->processes);
	*choice = (struct profile_choice){};
}

static bool is_below_program(const struct profile_choice *choice,
			     const struct process_list *present, const struct process *process)
{
	vector_each(top, &choice->processes)
		if (process->pid != top->pid && process_list_descends(present, process, top->pid))
			return true;
	return false;
}

bool profile_choice_shows_idle(const struct profile_choice *choice,
			       const struct process_list *present)
{
	bool has_seen_one = false;

	if (!choice->profile->idle_titles.count)
		return false;
	vector_each(process, present) {
		AUTO_FREE char *title = NULL;
		size_t length;

		if (!is_below_program(choice, present, process))
			continue;
		title = process_command_line(process->pid, TITLE_BYTES_MAX, &length);
		/* A title that was cut short may end like an idle one. */
		if (strlen(title) == TITLE_BYTES_MAX || !title_is_idle(title, choice->profile))
			return false;
		has_seen_one = true;
	}
	return has_seen_one;
}

struct string profile_choice_name(const struct profile_choice *choice)
{
	return choice->profile ? choice->profile->name : (struct string){};
}

struct string profile_choice_explain(const struct profile_choice *choice,
				     const struct options *options)
{
	if (!choice->profile)
		return string_format("none, as %s", profile_option_is(options, "none") ?
							    "--profile says so" :
							    "no profile fits its main processes");
	return string_format("%s, as %s %s", choice->profile->name.text,
			     profile_option_is(options, "auto") ? "it fits" :
								  "--profile names it for",
			     process_list_string(&choice->processes).text);
}

enum term_handler target_term_handler(const struct cgroup *group, const struct ids *callers)
{
	AUTO(process_list_free) struct process_list all = {};
	AUTO(process_list_free) struct process_list mains = {};
	enum term_handler least = HANDLER_OWN;
	bool has_program = false;

	if (procs_list(group, callers, &all))
		return HANDLER_NONE;
	process_list_programs(&all, &mains);
	vector_each(process, &mains) {
		AUTO_FREE char *executable = process_executable(process->pid);
		struct program program = { .executable = executable,
					   .comm = process->comm,
					   .caught_signals =
						   process_handled_signals(process->pid) };
		bool has_go_notify;

		if (program_is_accessory(&program))
			continue;
		has_program = true;
		has_go_notify = process_has_thread_with_mask(process->pid, mask_is_of_go_notify);
		least = MIN(least, program_term_handler(&program, has_go_notify));
		if (least == HANDLER_NONE)
			break;
	}
	return has_program ? least : HANDLER_NONE;
}
