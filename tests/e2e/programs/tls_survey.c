// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* tls_survey PID: prints a line for each TLS library of the process, with tabs between its fields.
 */
#include <stdio.h>

#include "tls/survey.h"

int main(int argc, char **argv)
{
	struct tls_survey survey = {};
	struct tls_files found = {};

	if (argc != 2 || tls_survey_process(&survey, atoi(argv[1]), &found))
		return EXIT_FAILURE;
	vector_each(each, &found) {
		const struct tls_library *library = &(*each)->library;

		printf("%s\t%s\t%s\t", (*each)->path, tls_kind_name(library->kind),
		       library->unreadable ?: "");
		for (unsigned int i = 0; i < library->site_count; i++)
			printf(" %d:%llu", library->sites[i].point,
			       (unsigned long long)library->sites[i].offset);
		putchar('\n');
	}
	return EXIT_SUCCESS;
}
