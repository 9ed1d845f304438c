/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The report of `stop --dry-run`, for people and for programs. */
#pragma once

#include "base/json.h"
#include "policy/forecast.h"

/* `work` is the lines on what is in flight, from plain_work(). */
void dry_run_write(FILE *page, const struct forecast *forecast, const char *work);

/* Adds the keys of a dry run to the JSON of `status`. */
void dry_run_set(struct json_object *status, const struct forecast *forecast);
