/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/code/memory.h"

#include <fcntl.h>
#include <string.h>

#include "common/util/cleanup.h"
#include "common/util/macros.h"

enum { PAGEMAP_FILE = 61, PAGEMAP_SWAPPED = 62, PAGEMAP_PRESENT = 63 };

static int open_part(pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

struct process_memory memory_open(pid_t tid)
{
	return (struct process_memory){ open_part(tid, "mem"), open_part(tid, "pagemap"),
					open_part(tid, "maps") };
}

void memory_close(struct process_memory *memory)
{
	close_at_exit(&memory->bytes);
	close_at_exit(&memory->pagemap);
	close_at_exit(&memory->maps);
	*memory = (struct process_memory){ -1, -1, -1 };
}

bool memory_read(const struct process_memory *memory, uint64_t address, void *bytes, size_t size)
{
	return pread(memory->bytes, bytes, size, (off_t)address) == (ssize_t)size;
}

static enum page_state state_of(uint64_t word)
{
	if (!BIT(word, PAGEMAP_PRESENT) && !BIT(word, PAGEMAP_SWAPPED))
		return PAGE_ABSENT;
	return BIT(word, PAGEMAP_FILE) ? PAGE_OF_FILE : PAGE_PRIVATE;
}

bool memory_page_states(const struct process_memory *memory, uint64_t address, size_t count,
			enum page_state *states)
{
	uint64_t words[PAGE_BATCH];
	size_t size = count * sizeof(*words);

	if (pread(memory->pagemap, words, size,
		  (off_t)(address / getpagesize() * sizeof(*words))) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < count; i++)
		states[i] = state_of(words[i]);
	return true;
}

bool memory_has_private_page(pid_t tid, uint64_t start, uint64_t end)
{
	cleanup_close int pagemap = open_part(tid, "pagemap");
	const struct process_memory memory = { -1, pagemap, -1 };
	const uint64_t page_size = getpagesize();
	enum page_state states[PAGE_BATCH];

	for (; start < end; start += PAGE_BATCH * page_size) {
		size_t count = MIN((end - start) / page_size, PAGE_BATCH);

		if (!memory_page_states(&memory, start, count, states))
			return false;
		for (size_t i = 0; i < count; i++)
			if (states[i] == PAGE_PRIVATE)
				return true;
	}
	return false;
}

struct code_region code_region_of(const struct maps_line *line)
{
	return (struct code_region){ .start = line->start,
				     .end = line->end,
				     .is_file = !maps_is_generated(line),
				     .is_shared = maps_has_writable_alias(line),
				     .is_writable =
					     line->is_writable || maps_has_writable_alias(line) };
}

void memory_list_code(const struct process_memory *memory, uint64_t limit, mapping_visitor *visit,
		      void *context)
{
	cleanup_close int copy = fcntl(memory->maps, F_DUPFD_CLOEXEC, 0);
	CLEANUP(fclose) FILE *maps = lseek(copy, 0, SEEK_SET) == 0 ? fdopen(copy, "r") : NULL;
	cleanup_free char *text = NULL;
	struct maps_line line;
	size_t room = 0;

	if (maps)
		take_fd(&copy);
	while (maps && getline(&text, &room, maps) > 0 && maps_parse_line(text, &line) &&
	       line.start < limit)
		if (line.is_executable)
			visit(context, &line);
}

static void skip_sealed(void *context, const struct maps_line *line)
{
	uint64_t *address = context;

	if (!line->is_writable && line->start <= *address)
		*address = MAX(*address, line->end);
}

uint64_t memory_sealed_end(const struct process_memory *memory, uint64_t start, uint64_t end)
{
	memory_list_code(memory, end, skip_sealed, &start);
	return MIN(start, end);
}
