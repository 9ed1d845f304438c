/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A target's TLS libraries, as `status` and `doctor` print them. */
#pragma once

#include "base/json.h"
#include "tls/inventory.h"

/* Adds the key `tls`. */
void libraries_set(struct json_object *object, const struct tls_inventory *inventory);

/* Writes two lines for each library, and nothing if there is none. */
void libraries_write(FILE *page, const struct tls_inventory *inventory);
