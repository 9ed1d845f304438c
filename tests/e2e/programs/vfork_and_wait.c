// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sleeps uninterruptibly, as a vfork() parent does, until it is killed. */
#include <unistd.h>

int main(void)
{
	if (!vfork())
		pause();
	return 0;
}
