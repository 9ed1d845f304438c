// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/request.h"

#include <sys/param.h>

#define PROTOCOL_VERSION 1

/* Unlike json_set_text(), this keeps bytes that are not UTF-8, as a path may have. */
static struct json_object *bytes_new(const char *bytes)
{
	return must(json_object_new_string(bytes));
}

/* Options travel as they were typed, so the leader needs no second way to read them. */
static void options_encode(struct json_object *given, const struct options *options)
{
	/* A drain has no use for --user, and version 0.1.0 would refuse it. */
	for (int id = 0; id < OPTIONS; id++)
		if (options->given[id] && option_specs[id].type != TYPE_LIST && id != OPTION_USER &&
		    id != OPTION_PROFILE && id != OPTION_TLS && !option_is_local(id))
			json_object_object_add(given, option_specs[id].name,
					       bytes_new(options->given[id]));
	for (size_t i = 0; i < options->listed_count; i++) {
		const char *name = option_specs[options->listed[i].id].name;

		json_object_array_add(json_get(given, name) ?: json_set_list(given, name),
				      bytes_new(options->listed[i].text));
	}
}

/* A leader that knows no profiles would refuse the option, whereas it ignores this key. */
static void profile_encode(struct json_object *profile, const struct options *options)
{
	const struct profile_file *file = &options->profile_file;

	json_object_object_add(profile, "option", bytes_new(options->profile));
	if (!file->path)
		return;
	json_object_object_add(profile, "path", bytes_new(file->path));
	json_object_object_add(profile, "text",
			       must(json_object_new_string_len(file->bytes, (int)file->length)));
}

struct json_object *request_encode(const struct drain_request *request, uint64_t now_ns)
{
	const struct options *options = &request->options;
	struct json_object *message = json_new();

	json_set_number(message, "version", PROTOCOL_VERSION);
	json_set_text(message, "verb", verb_names[options->verb]);
	json_set_flag(message, "in_pod", options->in_pod);
	json_set_number(message, "served_for", options->served_for);
	json_set_number(message, "pause", options->pause);
	if (options->directory)
		json_object_object_add(message, "directory", bytes_new(options->directory));
	options_encode(json_set_object(message, "options"), options);
	if (options->profile)
		profile_encode(json_set_object(message, "profile"), options);
	/* A leader that cannot see inside TLS ignores this key too. Its notes then lack it. */
	if (options->given[OPTION_TLS])
		json_set_text(message, "tls", tls_mode_names[options->tls]);
	json_set_number(message, "waited_ns", now_ns - request->asked_ns);
	json_set_number(message, "sent_ns", now_ns);
	json_set_flag(message, "signalled", request->was_signalled);
	json_set_flag(message, "cut_work", request->cut_work);
	json_set_flag(message, "withdrawn", request->is_withdrawn);
	if (log_shows_debug())
		json_set_flag(message, "explain", true);
	json_object_object_add(message, "sole_victim",
			       must(json_object_new_int(request->sole_victim)));
	if (request->has_env)
		json_object_object_add(message, "env", exec_env_to_json(&request->env));
	return message;
}

static int option_decode(struct options *options, enum option_id id, struct json_object *value)
{
	int err = 0;

	if (!json_object_is_type(value, json_type_array))
		return options_set(options, id, json_object_get_string(value) ?: "");
	for (size_t i = 0; i < json_object_array_length(value) && !err; i++) {
		const char *text = json_object_get_string(json_object_array_get_idx(value, i));

		err = options_set(options, id, text ?: "");
	}
	return err;
}

static int options_decode(struct options *options, struct json_object *given)
{
	int err = 0;

	json_object_object_foreach(given, name, value) {
		int id = option_find(name);

		if (id < 0)
			return fail(-EPROTO,
				    "the ebbtide that is draining it does not know --%s: leave "
				    "that option out, or wait for that drain to end",
				    name);
		err = err ?: option_decode(options, id, value);
	}
	return err ?: options_complete(options);
}

static int profile_decode(struct options *options, struct json_object *profile)
{
	struct json_object *text = json_get(profile, "text");

	if (json_object_is_type(text, json_type_string))
		options->profile_file = (struct profile_file){ json_text(profile, "path"),
							       json_object_get_string(text),
							       json_object_get_string_len(text) };
	return json_text(profile, "option") ?
		       options_set(options, OPTION_PROFILE, json_text(profile, "option")) :
		       0;
}

int request_decode(struct drain_request *request, struct json_object *message, uint64_t now_ns)
{
	struct json_object *given = json_get(message, "options");
	const char *tls = json_text(message, "tls");
	int verb = verb_find(json_text(message, "verb") ?: "");

	*request = (struct drain_request){
		.asked_ns = now_ns - MIN(json_number(message, "waited_ns"), now_ns),
		.sole_victim = json_object_get_int(json_get(message, "sole_victim")),
		.was_signalled = json_flag(message, "signalled"),
		.cut_work = json_flag(message, "cut_work"),
		.is_withdrawn = json_flag(message, "withdrawn"),
		.wants_explanations = json_flag(message, "explain"),
		.has_env = json_get(message, "env"),
		.env = exec_env_from_json(json_get(message, "env")),
		.message = json_object_get(message),
	};
	if (json_number(message, "version") != PROTOCOL_VERSION || verb < 0 ||
	    !json_object_is_type(given, json_type_object))
		return fail(-EPROTO, "another version of ebbtide is draining it: wait for that "
				     "drain to end, which `ebbtide status` shows");

	request->options.verb = verb;
	request->options.in_pod = json_flag(message, "in_pod");
	request->options.served_for = (enum served_for)json_number(message, "served_for");
	request->options.pause = (enum pause)json_number(message, "pause");
	request->options.directory = json_text(message, "directory");
	if (tls && options_set(&request->options, OPTION_TLS, tls))
		return -EINVAL;
	return profile_decode(&request->options, json_get(message, "profile")) ?:
		       options_decode(&request->options, given);
}

void request_release(struct drain_request *request)
{
	json_object_put(request->message);
	request->message = NULL;
}
