// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/topics.h"

#include <string.h>

#include "base/explain.h"

/* A busy connection changes at every sample. After this many lines, only what lasts is said. */
#define BRIEF_CHANGES_MAX 6
#define LASTING_NS SECOND_NS
/* A topic that comes and goes, as a file write does, is remembered through gaps this long. */
#define MEMORY_NS (3 * SECOND_NS)
/* The limit's clock runs this much slower than ours, which makes five lines a second. */
#define RATE_SLOWDOWN 4

struct topic {
	char *name;
	char *gist;
	char *said; /* the gist that was last explained, or NULL */
	char *parting;
	uint64_t since_ns; /* when `gist` last changed */
	uint64_t round; /* the latest that had a remark on it */
	unsigned int lines;
	bool is_one_of_many;
};

static void text_replace(char **text, const char *with)
{
	free(*text);
	*text = with ? must(strdup(with)) : NULL;
}

static void topic_free(struct topic *topic)
{
	free(topic->name);
	free(topic->gist);
	free(topic->said);
	free(topic->parting);
}

void topics_free(struct topics *topics)
{
	vector_each(topic, &topics->known)
		topic_free(topic);
	vector_free(&topics->known);
	*topics = (struct topics){};
}

bool topics_begin(struct topics *topics, const char *subject, uint64_t now_ns)
{
	uint64_t audience = explain_audience(subject);

	if (!audience || audience > topics->audience)
		topics_free(topics);
	topics->subject = subject;
	topics->audience = audience;
	topics->now_ns = now_ns;
	topics->round++;
	return audience;
}

static struct topic *topic_get(struct topics *topics, const char *name)
{
	vector_each(topic, &topics->known)
		if (!strcmp(topic->name, name))
			return topic;
	vector_append(&topics->known, ((struct topic){ .name = must(strdup(name)) }));
	return &topics->known.items[topics->known.count - 1];
}

/* Says once what is left out, so that nobody takes silence for stillness. */
static bool brief_change_is_admitted(struct topics *topics, const struct topic *topic)
{
	if (topic->lines < BRIEF_CHANGES_MAX &&
	    (!topic->is_one_of_many || rate_admits(&topics->rate, topics->now_ns / RATE_SLOWDOWN)))
		return true;
	if (!topics->has_left_some_out)
		explain(topics->subject,
			"much is changing, so from here on some changes are shown only if they "
			"last %s",
			duration_string(LASTING_NS).text);
	topics->has_left_some_out = true;
	return false;
}

static void topic_update(struct topics *topics, struct topic *topic, const char *gist,
			 const char *text)
{
	if (!topic->gist || strcmp(topic->gist, gist) != 0) {
		text_replace(&topic->gist, gist);
		topic->since_ns = topics->now_ns;
	}
	if (topic->said && !strcmp(topic->said, gist))
		return;
	if (topics->now_ns < topic->since_ns + LASTING_NS &&
	    !brief_change_is_admitted(topics, topic))
		return;
	explain(topics->subject, "%s: %s", topic->name, text);
	text_replace(&topic->said, gist);
	topic->lines++;
}

void topics_remark(struct topics *topics, const struct remark *remark)
{
	struct topic *topic = topic_get(topics, remark->topic);

	if (topic->round == topics->round)
		return;
	topic->round = topics->round;
	topic->is_one_of_many = remark->is_one_of_many;
	text_replace(&topic->parting, remark->parting);
	topic_update(topics, topic, remark->gist ?: remark->text, remark->text);
}

/* For a topic that the round has left out. Returns false once it can be forgotten. */
static bool topic_part(struct topics *topics, struct topic *topic)
{
	if (!topic->said)
		return false;
	if (topic->parting) {
		topic_update(topics, topic, topic->parting, topic->parting);
	} else if (topic->gist) {
		text_replace(&topic->gist, NULL);
		topic->since_ns = topics->now_ns;
	}
	return topics->now_ns < topic->since_ns + MEMORY_NS;
}

void topics_end(struct topics *topics)
{
	size_t kept = 0;

	vector_each(topic, &topics->known) {
		if (topic->round == topics->round || topic_part(topics, topic))
			topics->known.items[kept++] = *topic;
		else
			topic_free(topic);
	}
	topics->known.count = kept;
}
