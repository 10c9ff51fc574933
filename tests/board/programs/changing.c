/* SPDX-License-Identifier: Apache-2.0 */
/* Makes, patches and moves its code, in the way that its argument names. It never waits. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum { PAGE = 4096, CALLS = 100, VERSIONS = 20, ALL = PROT_READ | PROT_WRITE | PROT_EXEC };

typedef void function(void (*callee)(void));

static volatile int sink;

APART void first(void)
{
	sink = 1;
}

APART void second(void)
{
	sink = 2;
}

#ifndef CALLEE
#define CALLEE "first"
#endif

/* It has a page to itself. */
void hooked(void);
asm(".pushsection .text.hooked, \"ax\"; .balign 4096; .type hooked, %function; hooked:"
    "stp x29, x30, [sp, -16]!; bl " CALLEE "; ldp x29, x30, [sp], 16; ret;"
    ".size hooked, . - hooked; .balign 4096; .popsection");

/* The call in hooked(), and a @word that sends it to second(). */
static uint32_t *find_call(uint32_t *word)
{
	uint32_t *at = (uint32_t *)hooked;

	while (*at >> 26 != 0x25)
		at++;
	*word = 0x94000000 | (((uint32_t *)second - at) & 0x3ffffff);
	return at;
}

static void call_hooked(void)
{
	for (int i = 0; i < CALLS; i++)
		hooked();
}

static void write_call(uint32_t *at, uint32_t word)
{
	*at = word;
	__builtin___clear_cache((char *)at, (char *)(at + 1));
}

static void patch(int protection)
{
	uint32_t word, *at = find_call(&word);

	hooked();
	mprotect(hooked, PAGE, protection);
	write_call(at, word);
	mprotect(hooked, PAGE, PROT_READ | PROT_EXEC);
	call_hooked();
}

/* The hook is gone again long before anyone looks. */
static void hook_briefly(void)
{
	uint32_t word, *at = find_call(&word), original = *at;

	mprotect(hooked, PAGE, ALL);
	hooked();
	write_call(at, word);
	hooked();
	write_call(at, original);
	call_hooked();
}

static void patch_through_procfs(void)
{
	uint32_t word, *at = find_call(&word);

	hooked();
	if (pwrite(open("/proc/self/mem", O_RDWR), &word, sizeof(word), (off_t)at) != sizeof(word))
		abort();
	call_hooked();
}

static void patch_child(void)
{
	uint32_t word, *at = find_call(&word);
	pid_t child = fork();

	if (child == 0) {
		hooked();
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		raise(SIGSTOP);
		call_hooked();
		_exit(0);
	}
	wait(NULL);
	if (ptrace(PTRACE_POKETEXT, child, at, (uint64_t)at[1] << 32 | word) < 0 ||
	    ptrace(PTRACE_DETACH, child, NULL, NULL) < 0)
		abort();
	wait(NULL);
}

/* Every version has the same branches, so the trace alone cannot tell them apart. */
static size_t emit(uint32_t *code, const void *running, int version)
{
	size_t count = 0;

	code[count++] = 0xa9bf7bfd; /* stp x29, x30, [sp, -16]! */
	for (int i = 0; i <= version % VERSIONS; i++)
		code[count++] = 0xd503201f; /* nop */
	code[count++] = 0xd63f0000; /* blr x0 */
	code[count++] = 0xa8c17bfd; /* ldp x29, x30, [sp], 16 */
	code[count++] = 0xd65f03c0; /* ret */
	__builtin___clear_cache((char *)running, (char *)running + 4 * count);
	return 4 * count;
}

APART void run(void *code, int calls)
{
	for (int i = 0; i < calls; i++)
		((function *)code)(first);
}

static void *new_code(int protection)
{
	return mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void name_in_map(const void *code, size_t size, const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	fprintf(map, "%p %zx %s\n", code, size, name);
	fclose(map);
}

static void sealed(void)
{
	void *code = new_code(PROT_READ);

	for (int version = 0; version < VERSIONS; version++) {
		mprotect(code, PAGE, PROT_READ | PROT_WRITE);
		emit(code, code, version);
		mprotect(code, PAGE, PROT_READ | PROT_EXEC);
		run(code, CALLS / VERSIONS);
	}
}

static void once(void)
{
	void *code = new_code(ALL);

	name_in_map(code, emit(code, code, 0), "made at run time");
	run(code, CALLS);
}

static void aliased(void)
{
	int file = memfd_create("code", 0), failed = ftruncate(file, PAGE);
	void *data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);

	emit(data, code, failed);
	run(code, CALLS);
}

static void rewriting(void)
{
	void *code = new_code(ALL);

	for (int version = 0; version < 250 * VERSIONS; version++) {
		emit(code, code, version);
		run(code, 5);
	}
}

static void forking(void)
{
	void *code = new_code(ALL);

	emit(code, code, 0);
	if (fork() == 0) {
		run(code, CALLS / 2);
		_exit(0);
	}
	wait(NULL);
	run(code, CALLS / 2);
}

static void list_version(int dump, const void *code, uint64_t size, uint64_t version)
{
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t mapping, address, code_size, index;
		char name[16];
		uint8_t code[128];
	} load = { 0,	 sizeof(load), 0,  getpid(), getpid(), (uintptr_t)code, (uintptr_t)code,
		   size, version,      "", "" };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	load.time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	snprintf(load.name, sizeof(load.name), "listed_%08u", (unsigned int)version % 100);
	memcpy(load.code, code, size);
	if (write(dump, &load, sizeof(load)) < 0)
		abort();
}

static void listed(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 183, 0, getpid() };
	void *code = new_code(ALL);
	char path[32];
	int dump;

	snprintf(path, sizeof(path), "/tmp/jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	if (write(dump, header, sizeof(header)) < 0 ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		abort();
	for (int version = 0; version < VERSIONS; version++) {
		list_version(dump, code, emit(code, code, version), version);
		run(code, CALLS / VERSIONS);
	}
}

/* The file is a twin of this program, in which the call goes to second(). */
static void moving(const char *twin)
{
	extern char __executable_start[];
	void *other = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(twin, O_RDONLY),
			   (char *)hooked - __executable_start);

	hooked();
	mremap(other, PAGE, PAGE, MREMAP_FIXED | MREMAP_MAYMOVE, hooked);
	hooked();
}

static void crashing(void)
{
	/* mov x1, 0; nop; str x1, [x1]; ret */
	static const uint32_t faulty[] = { 0xd2800001, 0xd503201f, 0xf9000021, 0xd65f03c0 };
	char *code = new_code(ALL);

	memcpy(code, faulty, sizeof(faulty));
	__builtin___clear_cache(code, code + sizeof(faulty));
	name_in_map(code, sizeof(faulty), "faulty");
	run(code, 1);
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = { { "sealed", sealed },	{ "once", once },
		     { "aliased", aliased },	{ "forking", forking },
		     { "listed", listed },	{ "rewriting", rewriting },
		     { "crashing", crashing },	{ "procfs", patch_through_procfs },
		     { "poking", patch_child }, { "undoing", hook_briefly } };

	for (size_t i = 0; count > 1 && i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(arguments[1], ways[i].name) == 0)
			ways[i].run();
	if (count == 2 && strcmp(arguments[1], "patching") == 0)
		patch(ALL);
	if (count == 2 && strcmp(arguments[1], "resealing") == 0)
		patch(PROT_READ | PROT_WRITE);
	if (count == 2 && strcmp(arguments[1], "hooked") == 0)
		hooked();
	if (count == 3 && strcmp(arguments[2], "abort") == 0)
		abort();
	if (count == 3)
		moving(arguments[2]);
	return 0;
}
