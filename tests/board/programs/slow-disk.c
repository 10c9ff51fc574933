/* SPDX-License-Identifier: Apache-2.0 */
/* Preloaded into the recorder, this makes its trace file take 10 MB a second, as a memory card
 * does. */
#include <sys/syscall.h>
#include <unistd.h>

enum { BYTES_PER_MICROSECOND = 10 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	usleep(size / BYTES_PER_MICROSECOND);
	return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return pwrite64(fd, bytes, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
