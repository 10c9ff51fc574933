/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kcore.h"

#include <fcntl.h>
#include <string.h>

#include "common/util/file.h"
#include "daemon/hw/sysfs.h"

void kcore_close(struct kcore *kcore)
{
	elf_end(kcore->elf);
	close_at_exit(&kcore->fd);
}

int kcore_open(struct kcore *kcore, struct cst_error **error)
{
	const struct sysfs_dir security = { kcore->root, "sys/kernel/security" };
	char lockdown[SYSFS_VALUE_SIZE];
	int cause;

	kcore->fd = openat(kcore->root, "proc/kcore", O_RDONLY | O_CLOEXEC);
	cause = errno;
	if (kcore->fd >= 0) {
		elf_version(EV_CURRENT);
		kcore->elf = elf_begin(kcore->fd, ELF_C_READ, NULL);
		return kcore->elf ? 0
				  : error_set(error, CST_ERROR_BAD_INPUT,
					      "cannot read /proc/kcore: %s", elf_errmsg(-1));
	}
	error_from_errno(error, cause, "cannot read the kernel's code from /proc/kcore");
	if (cause == ENOENT)
		return error_hint(error, "build the kernel with CONFIG_PROC_KCORE, or record with "
					 "--no-images and decode with --vmlinux");
	if (sysfs_read(&security, "lockdown", lockdown, NULL) == 0 &&
	    strstr(lockdown, "[confidentiality]"))
		return error_hint(error, "boot without lockdown=confidentiality, or record with "
					 "--no-images and decode with --vmlinux");
	return error_hint(error, "run it as root, with CAP_SYS_RAWIO and without lockdown");
}

bool kcore_find(const struct kcore *kcore, uint64_t start, uint64_t end, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; kcore->elf && gelf_getphdr(kcore->elf, i, &segment); i++) {
		*offset = segment.p_offset + (start - segment.p_vaddr);
		if (segment.p_type == PT_LOAD && start >= segment.p_vaddr &&
		    end - segment.p_vaddr <= segment.p_filesz)
			return true;
	}
	return false;
}

bool kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	return kcore_find(kcore, address, address + size, &offset) &&
	       file_read_at(kcore->fd, "/proc/kcore", bytes, size, offset, NULL) == 0;
}
