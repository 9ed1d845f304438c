// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sieve.h"

__noinline int sieve_sift(const struct sieve *sieve, struct sifting *sifting, __u8 byte,
			  bool is_safe_method)
{
	__u64 row = (__u8)(byte - SIEVE_FIRST_CHAR), carry = 0, ended = 0;
	__u64 is_printable = -(__u64)(row < SIEVE_CHARS), takes_all = -(__u64)is_safe_method;
	__u64 is_first;

	if (!sieve || !sifting)
		return false;
	is_first = (__u64)sifting->has_begun - 1;
	sifting->has_begun = true;
	barrier_var(row);
	if (row >= SIEVE_CHARS)
		row = 0;

	for (__u64 i = 0; i < SIEVE_WORDS && i * 64 < sieve->bits_used; i++) {
		__u64 expected = (sifting->expected[i] & ~is_first) |
				 (sieve->starts[i] & is_first) | sieve->floats[i];
		__u64 met = expected & sieve->accepts[row][i] & is_printable;

		ended |= met & sieve->ends[i] & (sieve->ends_any_method[i] | takes_all);
		met &= ~sieve->ends[i];
		sifting->expected[i] = met << 1 | carry;
		carry = met >> 63;
	}
	return ended != 0;
}
