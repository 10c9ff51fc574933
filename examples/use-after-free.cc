// SPDX-License-Identifier: Apache-2.0
// One thread frees a session that another goes on to use. docs/gdb.md finds out which.
#include <thread>

struct Session {
	int requests = 0;
	char buffer[1 << 20]; // so large that free() unmaps it, and the next use faults
};

static Session *session;

[[gnu::noinline]] static void serve(Session *user)
{
	user->requests++;
}

[[gnu::noinline]] static void expire(Session *idle)
{
	delete idle;
}

[[gnu::noinline]] static void tidy_up()
{
	std::this_thread::sleep_for(std::chrono::milliseconds(100));
	expire(session);
	std::this_thread::sleep_for(std::chrono::hours(1));
}

int main()
{
	session = new Session;
	serve(session);
	std::thread janitor(tidy_up);
	janitor.detach();
	std::this_thread::sleep_for(std::chrono::milliseconds(500));
	serve(session);
}
