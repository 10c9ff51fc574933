// SPDX-License-Identifier: Apache-2.0
// C++ exceptions. Each at_ function runs where its callers are known.
#define KEPT __attribute__((noipa))
#define MARK(name)                                                                                 \
	KEPT void name()                                                                           \
	{                                                                                          \
		sink = sink + 1;                                                                   \
	}

static volatile int sink;

MARK(at_cleanup)
MARK(at_catch)
MARK(at_rethrow)
MARK(at_middle)
MARK(at_end)

struct guard {
	~guard()
	{
		at_cleanup();
	}
};

namespace deep
{
template <typename T> KEPT void thrower(T depth)
{
	guard cleans_up;

	if (depth == 0)
		throw 1;
	thrower(depth - 1);
}
} // namespace deep

KEPT void relay()
{
	try {
		deep::thrower(2);
	} catch (int) {
		at_rethrow();
		throw;
	}
}

// The catch is in the middle of a recursion.
KEPT void nested(int depth)
{
	if (depth == 0)
		throw 2;
	if (depth == 3) {
		try {
			nested(2);
		} catch (int) {
			at_middle();
		}
	} else {
		nested(depth - 1);
	}
	sink = sink + 1;
}

int main() // NOLINT(bugprone-exception-escape): nested() catches its own
{
	try {
		relay();
	} catch (int) {
		at_catch();
	}
	nested(4);
	at_end();
	return 0;
}
