/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/process/code-files.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "common/util/array.h"
#include "common/util/file.h"
#include "decoder/image/code-checksum.h"

enum { MAX_SPECIAL_SIZE = 1 << 20 };

/* The clock that dates files ticks slowly, so such a file can change again and keep its times. */
static bool is_fresh(const struct stat *status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return now.tv_sec == status->st_ctim.tv_sec && now.tv_nsec <= status->st_ctim.tv_nsec;
}

static void read_elf_facts(struct code_file *file)
{
	Elf *elf;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	/* Not mapped: a file that someone truncates must not end the recorder. */
	elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf && elf_kind(elf) == ELF_K_ELF) {
		file->build_id = build_id_from_elf(elf);
		for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
			if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
				file->code_end =
					MAX(file->code_end, segment.p_offset + segment.p_filesz);
	}
	elf_end(elf);
}

struct code_file *code_files_adopt(struct code_files *files, const char *path, int fd)
{
	cleanup_close int owned = fd;
	cleanup_free struct code_file *file = calloc(1, sizeof(*file));
	cleanup_free char *copy = strdup(path);
	struct hash_entry *entry =
		file && copy ? hash_map_put(&files->by_id, files->next_id, 0) : NULL;

	if (!entry)
		return NULL;
	file->id = files->next_id++;
	file->path = TAKE(copy);
	file->fd = take_fd(&owned);
	if (file->fd >= 0 && fstat(file->fd, &file->status) == 0)
		read_elf_facts(file);
	file->was_fresh = is_fresh(&file->status);
	return entry->pointer = TAKE(file);
}

static struct code_file *find(const struct code_files *files, uint64_t key, uint64_t subkey)
{
	const struct hash_entry *entry = hash_map_find(&files->by_content, key, subkey);

	return entry ? entry->pointer : NULL;
}

static struct code_file *add(struct code_files *files, const char *path, int fd, uint64_t key,
			     uint64_t subkey)
{
	struct code_file *file = code_files_adopt(files, path, fd);
	struct hash_entry *entry = file ? hash_map_put(&files->by_content, key, subkey) : NULL;

	if (!entry)
		return NULL;
	file->key = key;
	file->subkey = subkey;
	return entry->pointer = file;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool has_same_build_id(const struct code_file *file)
{
	Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
	bool is_same = elf_kind(elf) != ELF_K_ELF ||
		       strcmp(build_id_from_elf(elf).text, file->build_id.text) == 0;

	elf_end(elf);
	return is_same;
}

static bool has_same_change_time(const struct stat *a, const struct stat *b)
{
	return a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* Anyone can set a modification time. A change time also moves when a file only loses its name. */
bool code_file_is_intact(const struct code_file *file)
{
	struct stat status;

	if (file->fd < 0 || fstat(file->fd, &status) < 0 ||
	    !is_same_version(&status, &file->status))
		return false;
	if (has_same_change_time(&status, &file->status))
		return !file->was_fresh || has_same_build_id(file);
	return file->build_id.text[0] ? has_same_build_id(file)
				      : status.st_nlink != file->status.st_nlink ||
						status.st_mode != file->status.st_mode;
}

/* A build ID does not show a patch, so wherever there is doubt the file is stored again. */
static bool is_same_file(const struct code_file *file)
{
	struct stat status;

	return code_file_is_intact(file) && fstat(file->fd, &status) == 0 &&
	       (!status.st_nlink ||
		(!file->was_fresh && has_same_change_time(&status, &file->status)));
}

uint32_t code_file_checksum(const struct code_file *file)
{
	Elf *elf = elf_begin(file->fd, ELF_C_READ, NULL);
	uint32_t checksum = code_checksum(elf, file->fd);

	elf_end(elf);
	/* If it has been written over, no file on a host may pass for it. */
	return file->fd < 0 || code_file_is_intact(file) ? checksum : ~checksum;
}

enum proof {
	BY_INODE, /* enough where the kernel gives the way to the file */
	BY_DEVICE,
	/* btrfs and overlayfs report other devices than they map. No secret can leak this way. */
	BY_BEING_PUBLIC,
};

static bool is_proved(const struct stat *status, const struct maps_line *mapping, enum proof proof)
{
	if (!S_ISREG(status->st_mode) || status->st_ino != mapping->inode)
		return false;
	if (proof == BY_DEVICE)
		return status->st_dev == makedev(mapping->major, mapping->minor);
	return proof == BY_INODE || status->st_mode & S_IROTH || geteuid() != 0;
}

/* The path is another user's, so nothing is opened until it has proved to be the mapped file. */
PRINTF_LIKE(3, 4)
static int open_proved(const struct maps_line *mapping, enum proof proof, const char *format, ...)
{
	cleanup_close int place = -1;
	char path[PATH_MAX + 64];
	struct stat status;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	place = open(path, O_PATH | O_CLOEXEC);
	if (place < 0 || fstat(place, &status) < 0 || !is_proved(&status, mapping, proof))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", place);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* A process has its own view of the files, but only while it lives. */
static int open_by_path(pid_t pid, const struct maps_line *mapping, enum proof proof)
{
	int fd = open_proved(mapping, proof, "/proc/%d/root%s", pid, mapping->path);

	return fd < 0 ? open_proved(mapping, proof, "%s", mapping->path) : fd;
}

/* The two ways through /proc reach a file that has been deleted. */
static int open_mapped_file(pid_t pid, const struct maps_line *mapping)
{
	int fd = open_by_path(pid, mapping, BY_DEVICE);

	if (fd < 0)
		fd = open_proved(mapping, BY_INODE, "/proc/%d/exe", pid);
	if (fd < 0)
		fd = open_proved(mapping, BY_INODE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
				 mapping->start, mapping->end);
	return fd < 0 ? open_by_path(pid, mapping, BY_BEING_PUBLIC) : fd;
}

/* The kernel's own pages, such as the vDSO, have no file. A 64-bit vDSO is the same as ours. */
static int copy_special(pid_t pid, const struct maps_line *mapping)
{
	bool is_like_ours = mapping->start > UINT32_MAX && strcmp(mapping->path, "[vdso]") == 0;
	size_t size = MIN(mapping->end - mapping->start, MAX_SPECIAL_SIZE);
	cleanup_close int memory = -1, copy = memfd_create("code", MFD_CLOEXEC);
	cleanup_free void *bytes = malloc(size);
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", is_like_ours ? getpid() : pid);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	if (memory < 0 || copy < 0 || !bytes ||
	    file_read_at(memory, path, bytes, size,
			 is_like_ours ? getauxval(AT_SYSINFO_EHDR) : mapping->start, NULL) < 0 ||
	    file_write_all(copy, path, bytes, size, NULL) < 0)
		return -1;
	return take_fd(&copy);
}

struct code_file *code_files_open(struct code_files *files, pid_t pid,
				  const struct maps_line *mapping)
{
	uint64_t key = mapping->inode, subkey = (uint64_t)mapping->major << 32 | mapping->minor;
	struct code_file *known;
	int fd;

	if (maps_is_generated(mapping))
		return find(files, 0, 0) ?: add(files, "//anon", -1, 0, 0);
	if (!mapping->inode)
		subkey = hash_bytes(mapping->path, strlen(mapping->path)) ^
			 (mapping->start > UINT32_MAX);
	/* While a file is held open, no other can take its inode number. */
	known = find(files, key, subkey);
	if (known && is_same_file(known))
		return known;
	fd = mapping->inode ? open_mapped_file(pid, mapping) : copy_special(pid, mapping);
	if (fd < 0 && known && known->fd < 0 && strcmp(known->path, mapping->path) == 0)
		return known;
	return add(files, mapping->path, fd, key, subkey);
}

struct code_file *code_files_get(const struct code_files *files, uint32_t id)
{
	const struct hash_entry *entry = hash_map_find(&files->by_id, id, 0);

	return entry ? entry->pointer : NULL;
}

static void code_file_free(struct code_file *file)
{
	close_at_exit(&file->fd);
	free(file->path);
	free(file);
}

void code_files_sweep(struct code_files *files)
{
	ARRAY(struct code_file *) unused = { 0 };

	hash_map_for_each(entry, &files->by_id) {
		struct code_file *file = entry->pointer;

		if (!file->is_in_use)
			(void)array_append(&unused, file);
		file->is_in_use = false;
	}
	array_for_each(item, &unused) {
		struct code_file *file = *item;

		if (find(files, file->key, file->subkey) == file)
			hash_map_remove(&files->by_content, file->key, file->subkey);
		hash_map_remove(&files->by_id, file->id, 0);
		code_file_free(file);
	}
	array_free(&unused);
}

void code_files_free(struct code_files *files)
{
	hash_map_for_each(entry, &files->by_id)
		code_file_free(entry->pointer);
	hash_map_free(&files->by_id);
	hash_map_free(&files->by_content);
}
