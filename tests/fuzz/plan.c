// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A libFuzzer target for plan files. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "base/auto.h"
#include "plan/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	AUTO(plan_free) struct plan plan = {};
	AUTO_FREE uint64_t *ends_ns = NULL;

	if (document_parse(&plan.document, "p.yaml", (const char *)input, size) ||
	    plan_parse(&plan)) {
		assert(text_starts_with(failure_text(), "p.yaml"));
		return 0;
	}
	ends_ns = calloc(plan.phases.count, sizeof(*ends_ns));
	plan_budget(&plan, &(struct plan_tasks){}, 0, ends_ns);
	for (size_t i = 1; i < plan.phases.count; i++)
		assert(ends_ns[i - 1] <= ends_ns[i]);
	return 0;
}
