// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --detach: the drain goes on in a process of its own, outside the target. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>

#include "base/escape.h"
#include "cli/verbs.h"
#include "sys/statedir.h"

#define LOG_SUFFIX ".log"

/* The reader of a pipe or a socket may be waiting for EOF, so we must not keep one open. */
static bool stream_can_stay(int fd)
{
	struct stat info;

	return isatty(fd) || (!fstat(fd, &info) && S_ISREG(info.st_mode));
}

static int streams_redirect(const char *log_path)
{
	AUTO_CLOSE int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (log < 0 || nothing < 0)
		return fail(-errno, "cannot open %s: %m", log < 0 ? log_path : "/dev/null");
	dup2(nothing, STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!stream_can_stay(fd))
			dup2(log, fd);
	return 0;
}

/* If a request handler started us, we have inherited its sockets, and would keep them open. */
static void close_all_but(int one, int other)
{
	unsigned int low = MIN(one, other), high = MAX(one, other);

	close_range(STDERR_FILENO + 1, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

static void detachment_print(const struct options *options, const struct cgroup *group, pid_t pid)
{
	struct state_path log = statedir_file(group->id, LOG_SUFFIX);
	bool uses_log = !stream_can_stay(STDOUT_FILENO);
	AUTO_JSON struct json_object *json = json_new();

	json_set_text(json, "cgroup", group->name);
	json_set_number(json, "detached", pid);
	json_set_text(json, "log", uses_log ? log.text : NULL);
	if (options->json)
		puts(json_line(json));
	log_note("the drain of %s goes on as pid %d%s%s", group->name, pid,
		 uses_log ? ", and reports to " : "", uses_log ? log.text : "");
}

/* The child sends one byte once the drain is under way, or else an error message. */
static int child_await(const struct options *options, const struct cgroup *group, pid_t pid, int fd)
{
	char word[1024] = "";
	ssize_t length = read(fd, word, sizeof(word) - 1);

	if (length == 1) {
		detachment_print(options, group, pid);
		return EXIT_SUCCESS;
	}
	waitpid(pid, NULL, 0);
	log_error("%s",
		  length > 0 ? word :
			       "the detached ebbtide died before its drain was under way: check "
			       "the service with `ebbtide status`, and try again without --detach");
	return EXIT_ERROR;
}

int detach_begin(struct detachment *detachment, const struct options *options,
		 const struct cgroup *group)
{
	int ends[2];
	pid_t pid;

	if (statedir_prepare())
		return report_failure(EXIT_ERROR);
	pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (pid < 0) {
		log_error("cannot start a process for --detach: %m. Nothing was changed.");
		return EXIT_ERROR;
	}
	close(ends[pid ? 1 : 0]);
	if (pid)
		return child_await(options, group, pid, ends[0]);

	*detachment = (struct detachment){ true, ends[1] };
	setsid();
	close_all_but(ends[1], group->dir_fd);
	cgroup_step_out(group);
	if (!streams_redirect(statedir_file(group->id, LOG_SUFFIX).text))
		return DETACHED;
	detach_confirm(detachment, failure_text());
	return EXIT_ERROR;
}

void detach_confirm(struct detachment *detachment, const char *failure)
{
	if (!detachment->is_detached || detachment->caller_fd < 0)
		return;
	dprintf(detachment->caller_fd, "%s", failure ?: ".");
	fd_close(&detachment->caller_fd);
}

void detach_log_ending(const struct ending *ending)
{
	AUTO_FREE char *headline = must(strndup(ending->text, strcspn(ending->text, "\n")));
	AUTO_FREE char *escaped = text_for_terminal(headline);

	openlog("ebbtide", LOG_PID, LOG_DAEMON);
	syslog(ending->outcome == OUTCOME_DRAINED ? LOG_NOTICE : LOG_WARNING, "%s", escaped);
}
