/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What one caller asks of a drain, and its form on the wire. The format is in docs/state.md. */
#pragma once

#include "join/exec_env.h"

struct drain_request {
	struct options options;
	uint64_t asked_ns;
	pid_t sole_victim; /* as in struct drain_terms */
	bool was_signalled; /* an earlier drain has sent the stop signal */
	bool cut_work; /* the earlier drain's signal cut work */
	bool is_withdrawn;
	bool wants_explanations; /* the sender has its debug log on; set only by decoding */
	bool has_env; /* version 0.1.0 sends none, and cannot be asked to lead */
	struct exec_env env;
	struct json_object *message; /* a decoded request's options borrow from this */
};

struct json_object *request_encode(const struct drain_request *request, uint64_t now_ns);

/* Call request_release() whether this fails or not. */
int request_decode(struct drain_request *request, struct json_object *message, uint64_t now_ns);
void request_release(struct drain_request *request);
