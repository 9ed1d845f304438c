// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Prints the CPU seconds that the cheapest of syscalls takes. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CALLS 500000

int main(void)
{
	clock_t began = clock();

	for (int i = 0; i < CALLS; i++)
		getppid();
	printf("%g\n", (double)(clock() - began) / CLOCKS_PER_SEC / CALLS);
	return 0;
}
