// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/drain_events.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/timer.h"
#include "report/words.h"
#include "sys/statedir.h"

/* Each reader has a FIFO, named by its pid. A write of up to PIPE_BUF bytes to one is atomic. */
#define PIPE_SUFFIX ".endings"

struct drain_events_reader {
	int fd;
	struct event *readable;
	struct evbuffer *input;
	drain_events_handler *handler;
	void *context;
};

void drain_events_post(const struct drain_report *report)
{
	AUTO(ids_free) struct ids readers = {};
	AUTO_JSON struct json_object *notice = json_new();

	json_set_text(notice, "cgroup", string_format("%s", report->cgroup).text);
	json_set_text(notice, "outcome", outcome_names[report->outcome]);
	json_set_number(notice, "elapsed_ms", report->elapsed_ns / MS_NS);
	json_set_number(notice, "lost", account_lost(&report->account));
	statedir_list(PIPE_SUFFIX, &readers);
	vector_each(pid, &readers) {
		struct state_path path = statedir_file(*pid, PIPE_SUFFIX);
		AUTO_CLOSE int fd = open(path.text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			dprintf(fd, "%s\n", json_line(notice));
		else if (errno == ENXIO)
			unlink(path.text);
	}
}

static void on_readable(int fd, short what, void *context)
{
	struct drain_events_reader *reader = context;
	char *line;

	(void)what;
	while (evbuffer_read(reader->input, fd, -1) > 0)
		;
	while ((line = evbuffer_readln(reader->input, NULL, EVBUFFER_EOL_LF))) {
		AUTO_JSON struct json_object *notice = json_tokener_parse(line);

		free(line);
		if (json_text(notice, "cgroup"))
			reader->handler(reader->context, json_text(notice, "cgroup"),
					outcome_find(json_text(notice, "outcome")),
					json_number(notice, "elapsed_ms"),
					json_number(notice, "lost"));
	}
}

int drain_events_subscribe(struct drain_events_reader **made, struct event_base *loop,
			   drain_events_handler *handler, void *context)
{
	struct state_path path = statedir_file(getpid(), PIPE_SUFFIX);
	struct state_path draft = statedir_file(getpid(), ".opening");
	AUTO_CLOSE int fd = -1;
	struct drain_events_reader *reader;

	/* Open the FIFO before renaming it, because writers remove a FIFO that has no reader. */
	unlink(draft.text);
	if (!mkfifo(draft.text, 0600))
		fd = open(draft.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || rename(draft.text, path.text))
		return fail(-errno, "cannot create %s: %m", path.text);

	reader = NEW(struct drain_events_reader);
	*reader = (struct drain_events_reader){ fd_take(&fd), NULL, must(evbuffer_new()), handler,
						context };
	reader->readable =
		must(event_new(loop, reader->fd, EV_READ | EV_PERSIST, on_readable, reader));
	event_add(reader->readable, NULL);
	*made = reader;
	return 0;
}

void drain_events_unsubscribe(struct drain_events_reader **freed)
{
	struct drain_events_reader *reader = *freed;

	if (!reader)
		return;
	unlink(statedir_file(getpid(), PIPE_SUFFIX).text);
	event_free(reader->readable);
	evbuffer_free(reader->input);
	close(reader->fd);
	free(reader);
	*freed = NULL;
}

void drain_events_list_readers(struct ids *pids)
{
	AUTO(ids_free) struct ids listed = {};

	statedir_list(PIPE_SUFFIX, &listed);
	vector_each(pid, &listed) {
		AUTO_CLOSE int fd = open(statedir_file(*pid, PIPE_SUFFIX).text,
					 O_WRONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd >= 0)
			vector_append(pids, *pid);
	}
}
