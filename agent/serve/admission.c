// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/admission.h"

#include <errno.h>
#include <string.h>

#include "serve/route.h"

static struct admission refuse_now(enum hook_error error, enum http_status status,
				   const char *cause)
{
	return (struct admission){
		.action = ADMISSION_REFUSE_NOW,
		.status = status,
		.cause = string_format("%s", cause),
		.effect = "is refused",
		.error = error,
	};
}

static struct admission refuse_late(enum hook_error error, enum http_status status,
				    const char *cause, bool has_room)
{
	return (struct admission){
		.action = has_room ? ADMISSION_REFUSE_LATE : ADMISSION_REFUSE_NOW,
		.status = status,
		.cause = string_format("%s", cause),
		.effect = "gets no drain",
		.error = error,
	};
}

static struct admission accept_despite(enum hook_error error, const char *cause)
{
	return (struct admission){
		.action = ADMISSION_ACCEPT,
		.cause = string_format("%s", cause),
		.effect = "drains all the same",
		.error = error,
	};
}

struct admission admission_screen(const struct http_request *request, bool may_call, bool has_room)
{
	static const char elsewhere[] = "a pod's address serves only /drain";

	if (!may_call)
		return refuse_now(
			HOOK_ERROR_FORBIDDEN, STATUS_FORBIDDEN,
			"/drain is for this node's own addresses, and those of --hook-from");
	if (request->is_broken)
		return refuse_now(HOOK_ERROR_REQUEST, request->status, request->flaw);
	if (!route_is_for_agent(request))
		return (struct admission){ .action = ADMISSION_ACCEPT };
	if (request->is_from_kubelet)
		return refuse_late(HOOK_ERROR_PATH, STATUS_NOT_FOUND, elsewhere, has_room);
	/* A scraper that has been pointed at the pod is no hook, and must not keep it draining. */
	return (struct admission){
		.action = ADMISSION_REFUSE_NOW,
		.status = STATUS_NOT_FOUND,
		.cause = string_format("%s", elsewhere),
	};
}

struct admission admission_without_pod(int err, const char *cause, bool has_room)
{
	return refuse_late(HOOK_ERROR_POD, err == -ENOENT ? STATUS_NOT_FOUND : STATUS_BAD_REQUEST,
			   cause, has_room);
}

struct admission admission_with_pod(const struct http_request *request, const struct query *query,
				    bool is_draining, bool has_room)
{
	if (is_draining && !has_room)
		return refuse_late(HOOK_ERROR_LIMIT, STATUS_TOO_MANY,
				   "too many calls are waiting for this agent already", has_room);
	if (request->flaw)
		return accept_despite(HOOK_ERROR_REQUEST, request->flaw);
	if (strcmp(request->path, "/drain") != 0)
		return accept_despite(
			HOOK_ERROR_PATH,
			string_format("the path is /drain, not '%.80s'", request->path).text);
	if (*query->mistake.text)
		return accept_despite(HOOK_ERROR_PARAMETER, query->mistake.text);
	return (struct admission){ .action = ADMISSION_ACCEPT };
}
