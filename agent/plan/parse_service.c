// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses a service of a plan. It takes a few keys of its own, and the options of `stop`. */
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "plan/plan.h"

#define PREPARE_TIMEOUT_NS (5 * SECOND_NS)
/* Each service reads the defaults again, and keeps a copy. */
#define DEFAULTS_VALUES_MAX 1000

static const char *const own_keys[] = { "name",	   "action",	      "order",	  "deferred",
					"prepare", "prepare-timeout", "optional", NULL };

/* --json and --detach are not keys, since they concern the output of the plan as a whole. */
static bool option_is_key(int id)
{
	return id >= 0 && option_applies(id, VERB_STOP) && !option_is_local(id) &&
	       id != OPTION_DETACH && id != OPTION_JSON;
}

static int keys_check(const struct fields *fields, const char *what)
{
	const char *known[ARRAY_SIZE(own_keys) + OPTIONS] = {};
	size_t count = ARRAY_SIZE(own_keys) - 1;

	memcpy(known, own_keys, sizeof(own_keys));
	for (int id = 0; id < OPTIONS; id++)
		if (option_is_key(id))
			known[count++] = option_specs[id].name;
	return fields_check_known(fields, what, known);
}

int options_check_one_target(const struct options *options, struct value at, const char *what)
{
	int count = options_count_targets(options);

	if (count < 0)
		return value_refuse(at, "%s", failure_text());
	if (count != 1)
		return value_refuse(at,
				    "%s needs %s target: cgroup, pid, unit, container, pod or self",
				    what, count ? "exactly one" : "a");
	return 0;
}

static int action_parse(const struct field *field, enum verb *verb)
{
	const char *text = "stop";
	int err = field_text(field, &text);

	*verb = strcasecmp(text, "suspend") ? VERB_STOP : VERB_SUSPEND;
	if (!err && strcasecmp(text, verb_names[*verb]) != 0)
		return value_refuse(field->at, "action cannot be '%.80s': write stop or suspend",
				    text);
	return err;
}

static int order_parse(const struct field *field, struct plan_service *service)
{
	unsigned long long size;
	const char *text = NULL;
	int err = field_text(field, &text);

	if (!text)
		return err;
	if (!text_to_number(text + (*text == '-' || *text == '+'), INT32_MAX + 1ULL, &size))
		return value_refuse(field->at,
				    "order cannot be '%.80s': write a whole number of up to 32 "
				    "bits, such as 100 or -5",
				    text);
	service->has_order = true;
	service->order = *text == '-' ? -(long)size : (long)size;
	return 0;
}

static bool default_fits(const struct field *field, enum verb verb)
{
	int id = option_find(field->key);

	if (verb == VERB_SUSPEND && id == OPTION_ON_TIMEOUT)
		return strcasecmp(value_text(field->value), "force") != 0;
	return option_applies(id, verb) && (verb == VERB_STOP || id != OPTION_GATE);
}

/* The first `own` of the fields are the service's, and the rest are defaults. */
static int keys_parse(struct plan_service *service, const struct fields *fields, size_t own)
{
	struct options *options = &service->options;
	int err = action_parse(fields_find(fields, "action"), &options->verb);

	for (size_t i = 0; i < fields->count && !err; i++) {
		const struct field *field = &fields->items[i];
		int id = option_find(field->key);

		if (id >= 0 && (!own || (i < own ? option_applies(id, options->verb) :
						   default_fits(field, options->verb))))
			err = option_parse(options, field);
		else if (id >= 0 && i < own)
			err = value_refuse(field->at, "%s does not go with `action: suspend`",
					   field->key);
	}
	if (options->profile)
		service->profile_at = fields_find(fields, "profile")->at;
	service->prepare_ns = PREPARE_TIMEOUT_NS;
	err = err ?: order_parse(fields_find(fields, "order"), service);
	err = err ?: field_flag(fields_find(fields, "deferred"), &service->is_deferred);
	err = err ?: field_flag(fields_find(fields, "optional"), &service->is_optional);
	err = err ?: field_limit(fields_find(fields, "prepare-timeout"), &service->prepare_ns);
	return err ?: field_command(fields_find(fields, "prepare"), &service->prepare);
}

int defaults_check(struct value defaults)
{
	AUTO(fields_free) struct fields fields = {};
	struct plan_service sample = {};
	int err = value_check_size(defaults, DEFAULTS_VALUES_MAX);

	err = err						  ?:
		      fields_add(&fields, defaults, "`defaults`") ?:
								    keys_check(&fields, "`defaults`");
	vector_each(field, &fields) {
		int id = option_find(field->key);

		if (!err && (!strcmp(field->key, "name") || (id >= 0 && option_names_target(id))))
			err = value_refuse(field->at,
					   "%s belongs to one service, not to `defaults`",
					   field->key);
	}
	err = err ?: keys_parse(&sample, &fields, 0);
	vector_free(&sample.prepare);
	return err;
}

int service_parse(struct plan_service *service, struct value mapping, struct value defaults)
{
	struct options *options = &service->options;
	AUTO(fields_free) struct fields fields = {};
	int err = fields_add(&fields, mapping, "a service") ?: keys_check(&fields, "a service");
	size_t own = fields.count;

	service->at = mapping;
	options->directory = mapping.document->directory;
	err = err ?: fields_add(&fields, defaults, "`defaults`");
	err = err ?: keys_parse(service, &fields, own);
	err = err ?: options_check_one_target(options, mapping, "a service");
	if (!err && options_complete(options))
		return value_refuse(mapping, "%s", failure_text());

	for (int id = 0; option_names_target(id); id++)
		if (options->given[id])
			service->name = *options->given[id] ? options->given[id] : "self";
	return err ?: field_name(fields_find(&fields, "name"), &service->name);
}
