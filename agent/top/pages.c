// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "top/pages.h"

#include <string.h>
#include <sys/param.h>

#include "report/plain.h"

/* No character takes more columns than it has bytes, so counting bytes is safe. */
char *text_wrapped(const char *text, size_t width)
{
	char *wrapped = NULL;
	size_t size, indent = 0;
	FILE *page = must(open_memstream(&wrapped, &size));

	while (*text) {
		size_t whole = strcspn(text, "\n"), length = MIN(whole, width - indent);
		const char *space = memrchr(text, ' ', length);

		if (length < whole && space && space > text + length / 2)
			length = (size_t)(space - text);
		while (length > 1 && (text[length] & 0xc0) == 0x80)
			length--;
		fprintf(page, "%*s%.*s\n", (int)indent, "", (int)length, text);
		indent = length < whole ? WRAP_INDENT : 0;
		text += length + (text[length] == ' ' || text[length] == '\n');
	}
	fclose(page);
	return must(wrapped);
}

char *help_text(void)
{
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	fputs("A service with 0 under REQ, CALL and JOB has nothing in flight that can be "
	      "seen.\n\n",
	      page);
	for (enum column column = 0; column < COLUMNS; column++)
		fprintf(page, "  %-11s%s\n", column_specs[column].title,
			column_specs[column].meaning);
	fputs("  HISTORY    all that was in flight, at each sample, scaled to its own peak\n\n"
	      "  Up, Down   choose a service; also j, k, PgUp, PgDn, Home and End\n"
	      "  Enter      what it is waiting for\n"
	      "  s, <, >    sort by another column; r reverses\n"
	      "  /          filter by name; Esc clears it\n"
	      "  p, Space   pause\n"
	      "  q          quit\n",
	      page);
	fclose(page);
	return must(text);
}

char *details_text(const struct view *view)
{
	const struct service_stats *service = view_chosen(view);

	if (!service)
		return must(strdup(
			string_format("%s: gone (its cgroup no longer exists)\n", view->chosen)
				.text));
	return plain_status(service->cgroup, &service->status, service_stats_snapshot(service));
}

struct string summary_string(const struct view *view)
{
	size_t inflight = 0;

	vector_each(service, view->all)
		inflight += snapshot_inflight(service_stats_snapshot(*service));
	return string_format(
		"ebbtide: %s%s, %zu in flight; by %s%s%s%s", view->is_paused ? "PAUSED; " : "",
		counted(view->all->count, "service").text, inflight,
		column_specs[view->order.column].title, view->order.is_reversed ? ", reversed" : "",
		*view->order.filter.text ? "; filter: " : "", view->order.filter.text);
}

struct string keys_string(const struct view *view)
{
	if (view->is_typing)
		return string_format("Filter (Enter keeps it, Esc clears it): %s_",
				     view->order.filter.text);
	if (view->page == PAGE_TABLE)
		return string_format(
			"Enter details  s sort  r reverse  / filter  p pause  ? help  q quit");
	return string_format("Esc back  Up/Down scroll  p pause  q quit");
}
