// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * budget OBJECT...: loads each BPF object, and fails if a program has used up its room to grow.
 * `make lint` runs it on Linux 6.1, whose verifier has the tightest limits of those supported.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>

#include "graph.h"

struct budget {
	const char *prefix; /* of the program's name */
	struct chain chain;
	int verified_insns;
};

/*
 * The kernel allows 512 bytes of stack, 8 frames, less than 256 bytes above a tail call, and a
 * million instructions. Instructions are held far below that, since a drain waits for the verifier.
 * The first budget that fits a program's name applies.
 */
static const struct budget budgets[] = {
	{ "follow", { 448, 6, 224 }, 50000 },
	{ "probe", { 448, 6, 224 }, 45000 },
	{ "parse_", { 448, 6, 0 }, 40000 },
	{ "scan_", { 448, 6, 0 }, 100000 },
	{ "audit_close", { 448, 6, 0 }, 40000 },
	/* Only a watcher loads these two. */
	{ "shortcut", { 384, 3, 0 }, 110000 },
	{ "early", { 448, 6, 224 }, 30000 },
	{ "", { 384, 5, 0 }, 20000 },
};

static const struct budget *budget_find(const char *name)
{
	const struct budget *budget = budgets;

	while (strncmp(name, budget->prefix, strlen(budget->prefix)) != 0)
		budget++;
	return budget;
}

static bool figure_fits(int used, int most)
{
	printf(" %7d of %-7d%c", used, most, used > most ? '!' : ' ');
	return used <= most;
}

static bool program_fits(const struct bpf_program *program)
{
	const struct budget *budget = budget_find(bpf_program__name(program));
	struct chain chain = chain_measure(program);
	struct bpf_prog_info info = {};
	bool fits =
		!bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){ sizeof(info) });

	printf("%-20s", bpf_program__name(program));
	fits &= figure_fits(chain.stack_bytes, budget->chain.stack_bytes);
	fits &= figure_fits(chain.frames, budget->chain.frames);
	fits &= figure_fits(chain.tail_call_stack_bytes, budget->chain.tail_call_stack_bytes);
	fits &= figure_fits((int)info.verified_insns, budget->verified_insns);
	puts(fits ? "" : " over budget");
	return fits;
}

static bool object_fits(const char *path)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program;
	bool fits = true;

	if (!object || bpf_object__load(object)) {
		fprintf(stderr, "budget: cannot load %s\n", path);
		return false;
	}
	bpf_object__for_each_program(program, object)
		fits &= program_fits(program);
	bpf_object__close(object);
	return fits;
}

int main(int argc, char **argv)
{
	bool fits = argc > 1;

	printf("%-20s %18s %19s %19s %19s\n", "program", "stack bytes", "frames",
	       "above a tail call", "instructions");
	for (int i = 1; i < argc; i++)
		fits &= object_fits(argv[i]);
	return !fits;
}
