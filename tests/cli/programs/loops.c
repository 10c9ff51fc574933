/* SPDX-License-Identifier: Apache-2.0 */
/* Loops of several shapes, whose trips are known. */
#define KEPT __attribute__((noipa))

static volatile unsigned int sink;

KEPT static void nest(int rows, int columns)
{
	for (int row = 0; row < rows; row++)
		for (int column = 0; column < columns; column++)
			sink += column;
}

KEPT static void first(void)
{
	sink++;
}

KEPT static void second(void)
{
	sink--;
}

KEPT static void dispatch(void (*const *handlers)(void), int count)
{
	for (int i = 0; i < count; i++)
		handlers[i % 4 == 0]();
}

#define CASE(number)                                                                               \
	case number:                                                                               \
		sink = sink * (number) + (sink >> (number));                                       \
		break

KEPT static void interpret(int steps)
{
	for (int step = 0; step < steps; step++) {
		switch (step % 15) {
			CASE(1);
			CASE(2);
			CASE(3);
			CASE(4);
			CASE(5);
			CASE(6);
			CASE(7);
			CASE(8);
			CASE(9);
			CASE(10);
			CASE(11);
			CASE(12);
			CASE(13);
		default:
			sink = 0;
		}
	}
}

int main(void)
{
	static void (*const handlers[])(void) = { first, second };

	for (int i = 0; i < 3; i++) {
		nest(7, 11);
		interpret(60);
	}
	dispatch(handlers, 100);
	return 0;
}
