// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The live view: full screen, plain rows, or lines of JSON. */
#include <sys/param.h>
#include <time.h>

#include "base/duration.h"
#include "base/escape.h"
#include "cli/verbs.h"
#include "report/json.h"
#include "top/view.h"

/* Rates and CPU use need two samples, and the first screen should not wait long for them. */
#define FIRST_GAP_MAX_NS (250 * MS_NS)

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int signal)
{
	is_interrupted = signal;
}

static void rows_print(const struct view *view, bool as_json)
{
	if (!as_json)
		printf("%s CGROUP\n", table_cells(NULL).text);
	vector_each(row, &view->rows) {
		AUTO_JSON struct json_object *json = as_json ? json_service_stats(*row) : NULL;
		AUTO_FREE char *name = text_for_terminal((*row)->cgroup);

		if (as_json)
			puts(json_line(json));
		else
			printf("%s %s\n", table_cells(*row).text, name);
	}
}

static void sleep_until(uint64_t moment_ns)
{
	struct timespec moment = { (time_t)(moment_ns / SECOND_NS), (long)(moment_ns % SECOND_NS) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL);
}

static void screen_run_until(struct view *view, uint64_t until_ns)
{
	do {
		view_arrange(view);
		screen_draw(view);
		view_await_key(view, view->is_paused ? FOREVER : until_ns);
	} while (!is_interrupted && !view->has_ended &&
		 (view->is_paused || clock_now_ns() < until_ns));
}

static const struct service_stats_list *services_sample(struct monitor *monitor)
{
	monitor_rescan(monitor, NULL);
	return monitor_sample(monitor);
}

static int top_run(struct monitor *monitor, const struct options *options)
{
	AUTO(view_free) struct view view = { .order.column = COLUMN_REQUESTS };
	/* ncurses leaves alone the signals that have a handler. */
	struct sigaction interrupt = { .sa_handler = on_interrupt };
	bool has_screen;

	services_sample(monitor);
	sleep_until(clock_now_ns() + MIN(options->interval_ns, FIRST_GAP_MAX_NS));
	sigaction(SIGINT, &interrupt, NULL);
	sigaction(SIGTERM, &interrupt, NULL);
	sigaction(SIGHUP, &interrupt, NULL);
	has_screen = !options->json && screen_open();
	/* Its lines would land in the middle of the screen. They can go to a file instead. */
	if (has_screen && isatty(STDERR_FILENO))
		log_set_debug(false);

	for (int left = options->count; !is_interrupted && !view.has_ended;) {
		uint64_t next_ns = clock_now_ns() + options->interval_ns;
		bool is_last = left && !--left;

		view.all = services_sample(monitor);
		if (has_screen) {
			screen_run_until(&view, next_ns);
		} else {
			view_arrange(&view);
			rows_print(&view, options->json);
			if (fflush(stdout))
				return fail(-errno, "cannot write to standard output: %m");
			sleep_until(is_last || is_interrupted ? 0 : next_ns);
		}
		view.has_ended |= is_last;
	}
	screen_close();
	if (options->verbose && !log_shows_debug())
		log_note("-v was silent while the screen was up: add 2>FILE to keep its lines");
	return 0;
}

int verb_top(struct invocation *invocation)
{
	AUTO(monitoring_close) struct monitoring monitoring = {};
	int code = monitoring_open(&monitoring, &invocation->options);

	if (code)
		return code;
	return top_run(monitoring.monitor, &invocation->options) ? report_failure(EXIT_ERROR) :
								   EXIT_SUCCESS;
}
