/* SPDX-License-Identifier: Apache-2.0 */
/* Makes system calls while it has the kernel change its code. It is given a module to load. */
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void make_calls(void)
{
	for (int i = 0; i < 10; i++)
		syscall(SYS_getppid);
}

static void set_event(const char *name, const char *value)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/enable", name);
	fd = open(path, O_WRONLY);
	if (write(fd, value, 1) != 1)
		err(1, "%s", path);
	close(fd);
}

/* It reads an argument, so that the kernel cannot cache its verdict. */
static void filter_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x12345, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_LOG),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) < 0)
		err(1, "seccomp");
}

int main(int count, char **arguments)
{
	make_calls();
	if (count > 1 && syscall(SYS_finit_module, open(arguments[1], O_RDONLY), "", 0) < 0)
		err(1, "%s", arguments[1]);
	set_event("kmem/kfree", "1");
	set_event("kprobes", "1");
	make_calls();
	filter_calls();
	make_calls();
	set_event("kprobes", "0");
	set_event("kmem/kfree", "0");
	make_calls();
	return 0;
}
