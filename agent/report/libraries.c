// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/libraries.h"

void libraries_set(struct json_object *object, const struct tls_inventory *inventory)
{
	struct json_object *list = json_set_list(object, "tls");

	vector_each(entry, inventory) {
		struct json_object *item = json_append_object(list);

		json_set_text(item, "library", entry->library);
		json_set_text(item, "version", *entry->version ? entry->version : NULL);
		json_set_text(item, "path", entry->path);
		json_set_flag(item, "can_read", entry->can_read);
		json_set_flag(item, "can_announce", entry->can_announce);
		json_set_text(item, "reason", *entry->reason.text ? entry->reason.text : NULL);
	}
}

static const char *ability_words(const struct tls_entry *entry)
{
	if (entry->can_announce)
		return "a drain can read it, and --tls announce can tell its clients to leave";
	if (entry->can_read)
		return "a drain can read it, but not tell its clients to leave: ";
	return "a drain cannot read it: ";
}

void libraries_write(FILE *page, const struct tls_inventory *inventory)
{
	vector_each(entry, inventory) {
		page_line(page, "  tls:        %s%s%s%s%s", entry->library,
			  *entry->version ? " " : "", entry->version, entry->path ? " in " : "",
			  entry->path ?: "");
		page_line(page, "              %s%s", ability_words(entry), entry->reason.text);
	}
}
