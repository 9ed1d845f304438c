// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/suggestion.h"
#include "plan/plan.h"

#define PHASE_TIMEOUT_NS (5 * SECOND_NS)

static struct plan_phase phase_new(const char *name, struct value at)
{
	return (struct plan_phase){ .name = name,
				    .at = at,
				    .timeout_ns = PHASE_TIMEOUT_NS,
				    .recovers = true,
				    .is_enabled = true };
}

static void phases_add_built_in(struct plan *plan)
{
	static const struct {
		const char *name;
		enum goal goal;
	} built_in[] = {
		{ "before-service-unbind", GOAL_NONE },
		{ "service-unbind", GOAL_GATED },
		{ "service-requests-done", GOAL_DRAINED },
		{ "service-stop", GOAL_STOPPED },
		{ "cluster-leave", GOAL_NONE },
		{ "terminate", GOAL_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
		struct plan_phase phase =
			phase_new(built_in[i].name, document_root(plan->document));

		phase.follows = i ? built_in[i - 1].name : NULL;
		phase.is_built_in = true;
		phase.goal = built_in[i].goal;
		vector_append(&plan->phases, phase);
	}
}

/* A misspelt built-in phase would silently become a new one, and its settings do nothing. */
static int misspelling_check(const struct plan *plan, const struct plan_phase *phase)
{
	struct suggestion near = { .typed = phase->name };

	vector_each(other, &plan->phases)
		if (other->is_built_in)
			suggestion_offer(&near, other->name);
	if (!near.best || phase->is_built_in || phase->depends_on.count)
		return 0;
	return value_refuse(phase->at,
			    "did you mean %s? If '%s' is a new phase, give it `depends-on`",
			    near.best, phase->name);
}

static int phase_parse(struct plan *plan, const struct field *entry)
{
	static const char *const keys[] = { "depends-on", "timeout", "recover", "enabled", NULL };
	AUTO(fields_free) struct fields fields = {};
	int index = plan_find_phase(plan, entry->key);
	const struct field *depends_on;
	struct plan_phase *phase;
	int err = name_check(entry->at, entry->key) ?: fields_add(&fields, entry->value, "a phase");

	if (index < 0)
		vector_append(&plan->phases, phase_new(entry->key, entry->at));
	phase = &plan->phases.items[index < 0 ? plan->phases.count - 1 : (size_t)index];
	phase->at = entry->at;
	depends_on = fields_find(&fields, "depends-on");
	if (depends_on)
		value_items(depends_on->value, &phase->depends_on);
	err = err ?: fields_check_known(&fields, "a phase", keys);
	err = err ?: misspelling_check(plan, phase);
	err = err ?: field_limit(fields_find(&fields, "timeout"), &phase->timeout_ns);
	err = err ?: field_flag(fields_find(&fields, "recover"), &phase->recovers);
	return err ?: field_flag(fields_find(&fields, "enabled"), &phase->is_enabled);
}

static int phases_parse(struct plan *plan, struct value mapping)
{
	AUTO(fields_free) struct fields entries = {};
	int err = fields_add(&entries, mapping, "`phases`");

	phases_add_built_in(plan);
	vector_each(entry, &entries)
		err = err ?: phase_parse(plan, entry);
	return err ?: plan_order_phases(plan);
}

static bool targets_are_alike(const struct options *one, const struct options *other)
{
	for (int id = 0; option_names_target(id); id++)
		if (one->given[id] && other->given[id] && !strcmp(one->given[id], other->given[id]))
			return !strcmp(one->under ?: "", other->under ?: "");
	return false;
}

static int service_check_unique(const struct plan *plan, const struct plan_service *service)
{
	for (const struct plan_service *other = plan->services.items; other < service; other++) {
		if (!strcmp(other->name, service->name))
			return value_refuse(service->at,
					    "duplicate service '%s': it is on line %zu already",
					    service->name, value_line(other->at));
		if (targets_are_alike(&other->options, &service->options))
			return value_refuse(service->at,
					    "duplicate target: '%s' names the same target as '%s'",
					    service->name, other->name);
	}
	return 0;
}

static int services_parse(struct plan *plan, struct value list, struct value defaults,
			  bool reverses)
{
	AUTO(values_free) struct values items = {};
	int err = defaults_check(defaults);

	if (!list.node || value_is_null(list))
		return err;
	if (list.node->type != YAML_SEQUENCE_NODE)
		return value_refuse(list, "`services` is a list: begin each with `- name: NAME`");
	value_items(list, &items);
	if (items.count > SERVICES_MAX)
		return value_refuse(list, "too many services: the limit is %d", SERVICES_MAX);
	for (size_t i = 0; i < items.count && !err; i++) {
		vector_append(&plan->services,
			      ((struct plan_service){ .rank = reverses ? -(long)i : (long)i }));
		err = service_parse(&plan->services.items[i], items.items[i], defaults) ?:
			      service_check_unique(plan, &plan->services.items[i]);
	}
	plan_order_services(plan);
	return err;
}

static struct value section(const struct fields *fields, const char *key)
{
	const struct field *field = fields_find(fields, key);

	return field ? field->value : (struct value){};
}

int plan_parse(struct plan *plan)
{
	static const char *const keys[] = { "services",	 "defaults", "reverse", "phases",
					    "tasks-dir", "tasks",    NULL };
	struct value root = document_root(plan->document);
	AUTO(fields_free) struct fields fields = {};
	const char *tasks_dir = NULL;
	bool reverses = true;
	int err = fields_add(&fields, root, "a plan");

	plan->document->manual = "plans.md";
	/* An x- key is a place for anchors, as in a Compose file. */
	vector_each(field, &fields)
		if (!err && !key_is_among(field->key, keys) && !text_starts_with(field->key, "x-"))
			err = field_refuse_unknown(field, "a plan", keys);
	if (!err && !fields.count)
		err = value_refuse(root, "the plan is empty: give it `services` or `tasks`");
	err = err ?: field_flag(fields_find(&fields, "reverse"), &reverses);
	err = err ?: field_text(fields_find(&fields, "tasks-dir"), &tasks_dir);
	if (tasks_dir)
		plan->tasks_dir = option_path(
			&(struct options){ .directory = plan->document->directory }, tasks_dir);
	err = err   ?:
		      services_parse(plan, section(&fields, "services"),
				     section(&fields, "defaults"), reverses);
	err = err ?: phases_parse(plan, section(&fields, "phases"));
	return err ?: tasks_parse(&plan->tasks, plan, section(&fields, "tasks"), NULL);
}

void plan_free(struct plan *plan)
{
	vector_each(service, &plan->services) {
		vector_free(&service->prepare);
		catalog_entry_free(&service->profile);
	}
	vector_each(phase, &plan->phases)
		values_free(&phase->depends_on);
	vector_free(&plan->services);
	vector_free(&plan->phases);
	tasks_truncate(&plan->tasks, 0);
	vector_free(&plan->tasks);
	free(plan->tasks_dir);
	document_free(&plan->document);
}
