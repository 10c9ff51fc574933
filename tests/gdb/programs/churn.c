/* SPDX-License-Identifier: Apache-2.0 */
/* Runs long enough to pass several of an index's checkpoints, by calls of uneven depth. */
static unsigned state = 1;

__attribute__((noipa)) static unsigned shuffle(void)
{
	state = state * 1664525 + 1013904223;
	return state >> 24;
}

__attribute__((noipa)) static unsigned branch_out(unsigned depth)
{
	unsigned sum = 0;

	for (unsigned left = depth ? shuffle() % 4 : 0; left; left--)
		sum += branch_out(depth - 1);
	return sum + 1;
}

int main(void)
{
	for (unsigned done = 0; done < 130000;)
		done += branch_out(6);
	return 0;
}
