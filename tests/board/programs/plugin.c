/* SPDX-License-Identifier: Apache-2.0 */
/* A library whose code depends on -DSTEP, so that two builds differ at the same addresses. */
#ifndef STEP
#define STEP 1
#endif

unsigned plugin_run(unsigned count);

unsigned plugin_run(unsigned count)
{
	volatile unsigned sum = 0;

	for (unsigned i = 0; i < count; i++) {
		sum += i;
		if (STEP > 1 && i % STEP == 0)
			sum ^= count;
	}
	return sum;
}
