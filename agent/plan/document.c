// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/document.h"

#include <libgen.h>
#include <string.h>

#include "base/auto.h"
#include "base/memory.h"

#define DEPTH_MAX 16
#define ANCHORS_MAX 1000
#define VALUES_MAX 50000

struct source {
	const char *path;
	const char *bytes;
	size_t length;
};

static void parser_begin(yaml_parser_t *parser, const struct source *source)
{
	must(yaml_parser_initialize(parser) ? parser : NULL);
	yaml_parser_set_input_string(parser, (const unsigned char *)source->bytes, source->length);
}

/* libyaml's own words do not name these, and an editor hardly shows them. */
static const char *culprit_name(const struct source *source)
{
	static const char *const culprits[][2] = {
		{ "```", "This file has a Markdown fence: remove it." },
		{ "\xc2\xa0", "This file has a no-break space: type a plain one." },
		{ "\t", "YAML is indented with spaces, and this file has a tab." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(culprits); i++)
		if (memmem(source->bytes, source->length, culprits[i][0], strlen(culprits[i][0])))
			return culprits[i][1];
	return "";
}

static int parser_explain(const yaml_parser_t *parser, const struct source *source)
{
	struct phrase context = {};
	size_t line = 1;

	if (parser->error == YAML_READER_ERROR) {
		for (size_t i = 0; i < parser->problem_offset && i < source->length; i++)
			line += source->bytes[i] == '\n';
		return fail(-EINVAL, "%s:%zu: %s: save it as text, in UTF-8", source->path, line,
			    parser->problem);
	}
	if (parser->context)
		context = phrase(", %s from line %zu", parser->context,
				 parser->context_mark.line + 1);
	return fail(-EINVAL, "%s:%zu: %s%s. %s", source->path, parser->problem_mark.line + 1,
		    parser->problem ?: "out of memory", context.text, culprit_name(source));
}

static int depth_refuse(const char *path, size_t line)
{
	return fail(-E2BIG, "%s:%zu: nested too deeply: the limit is %d levels", path, line,
		    DEPTH_MAX);
}

static bool event_has_anchor(const yaml_event_t *event)
{
	if (event->type == YAML_SCALAR_EVENT)
		return event->data.scalar.anchor;
	if (event->type == YAML_SEQUENCE_START_EVENT)
		return event->data.sequence_start.anchor;
	return event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor;
}

/* libyaml's loader takes time that grows with the square of the depth, and of the anchors. */
static int events_check(const struct source *source)
{
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	int depth = 0, anchors = 0, documents = 0;

	parser_begin(&parser, source);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = {};
		bool is_parsed = yaml_parser_parse(&parser, &event);
		yaml_event_type_t type = event.type;
		size_t line = event.start_mark.line + 1;

		if (!is_parsed)
			return parser_explain(&parser, source);
		if (type == YAML_STREAM_END_EVENT)
			return 0;
		documents += type == YAML_DOCUMENT_START_EVENT;
		anchors += event_has_anchor(&event);
		depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
		depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
		if (depth > DEPTH_MAX)
			return depth_refuse(source->path, line);
		if (anchors > ANCHORS_MAX)
			return fail(-E2BIG, "%s:%zu: too many anchors: the limit is %d",
				    source->path, line, ANCHORS_MAX);
		if (documents > 1 &&
		    (depth || (type == YAML_SCALAR_EVENT && event.data.scalar.length)))
			return fail(-EINVAL,
				    "%s:%zu: a second document: remove the `---` before it",
				    source->path, line);
	}
}

/* Follows aliases, so that no later walk can take longer than this one. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int values_check(struct value value, int depth, int *count)
{
	const yaml_node_t *node = value.node;
	int err = 0;

	if (++*count > VALUES_MAX)
		return value_refuse(value,
				    "too many values, with aliases written out: the limit is %d",
				    VALUES_MAX);
	if (node->type == YAML_SCALAR_NODE)
		return strlen(value_text(value)) == node->data.scalar.length ?
			       0 :
			       value_refuse(value, "a value cannot hold a NUL");
	if (depth > DEPTH_MAX)
		return depth_refuse(value.document->path, value_line(value));
	if (node->type == YAML_SEQUENCE_NODE) {
		for (const yaml_node_item_t *item = node->data.sequence.items.start;
		     item < node->data.sequence.items.top && !err; item++)
			err = values_check(value_child(value, *item), depth + 1, count);
		return err;
	}
	for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
	     pair < node->data.mapping.pairs.top && !err; pair++)
		err = values_check(value_child(value, pair->key), depth + 1, count) ?:
			      values_check(value_child(value, pair->value), depth + 1, count);
	return err;
}

int document_parse(struct document **parsed, const char *path, const char *bytes, size_t length)
{
	struct source source = { path, bytes, length };
	struct document *document = NEW(struct document);
	AUTO_FREE char *copy = must(strdup(path));
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	int err;

	*parsed = document;
	document->path = must(strdup(path));
	document->directory = realpath(dirname(copy), NULL) ?: must(strdup("/"));
	parser_begin(&parser, &source);
	if (length > DOCUMENT_BYTES_MAX)
		return fail(-EFBIG, "%s is too large: the limit is 1 MiB", path);
	err = events_check(&source);
	if (!err && !yaml_parser_load(&parser, &document->yaml))
		err = parser_explain(&parser, &source);
	if (err || !document_root(document).node)
		return err;
	return values_check(document_root(document), 1, &(int){ 0 });
}

void document_free(struct document **freed)
{
	if (!*freed)
		return;
	yaml_document_delete(&(*freed)->yaml);
	free((*freed)->path);
	free((*freed)->directory);
	free(*freed);
	*freed = NULL;
}

struct value document_root(struct document *document)
{
	return (struct value){ document, yaml_document_get_root_node(&document->yaml) };
}

struct value value_child(struct value parent, int node_id)
{
	parent.node = yaml_document_get_node(&parent.document->yaml, node_id);
	return parent;
}

const char *value_text(struct value value)
{
	if (!value.node || value.node->type != YAML_SCALAR_NODE)
		return NULL;
	return (const char *)value.node->data.scalar.value;
}

bool value_is_null(struct value value)
{
	const char *text = value_text(value);

	return !value.node || (text && value.node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
			       (!*text || !strcmp(text, "~") || !strcasecmp(text, "null")));
}

size_t value_line(struct value value)
{
	return value.node ? value.node->start_mark.line + 1 : 1;
}
