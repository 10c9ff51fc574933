/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/stacks/system-calls.h"

#include <cstrace/image.h>

#include "common/util/bytes.h"
#include "common/util/macros.h"

#define CALL(name) "syscall:" #name
#define A64_SVC_0 0xd4000001U
#define A64_MOV_X8_X6 0xaa0603e8U

enum { NUMBER_REGISTER = 8, SEVENTH_ARGUMENT = 6, UNTOUCHED = -1, UNKNOWN = -2 };

/* Linux's numbers on arm64. */
/* clang-format off */
static const char *const names[] = {
	[0] = CALL(io_setup), CALL(io_destroy), CALL(io_submit), CALL(io_cancel),
	CALL(io_getevents), CALL(setxattr), CALL(lsetxattr), CALL(fsetxattr), CALL(getxattr),
	CALL(lgetxattr), CALL(fgetxattr), CALL(listxattr), CALL(llistxattr), CALL(flistxattr),
	CALL(removexattr), CALL(lremovexattr), CALL(fremovexattr), CALL(getcwd),
	CALL(lookup_dcookie), CALL(eventfd2), CALL(epoll_create1), CALL(epoll_ctl),
	CALL(epoll_pwait), CALL(dup), CALL(dup3), CALL(fcntl), CALL(inotify_init1),
	CALL(inotify_add_watch), CALL(inotify_rm_watch), CALL(ioctl), CALL(ioprio_set),
	CALL(ioprio_get), CALL(flock), CALL(mknodat), CALL(mkdirat), CALL(unlinkat),
	CALL(symlinkat), CALL(linkat), CALL(renameat), CALL(umount2), CALL(mount), CALL(pivot_root),
	CALL(nfsservctl), CALL(statfs), CALL(fstatfs), CALL(truncate), CALL(ftruncate),
	CALL(fallocate), CALL(faccessat), CALL(chdir), CALL(fchdir), CALL(chroot), CALL(fchmod),
	CALL(fchmodat), CALL(fchownat), CALL(fchown), CALL(openat), CALL(close), CALL(vhangup),
	CALL(pipe2), CALL(quotactl), CALL(getdents64), CALL(lseek), CALL(read), CALL(write),
	CALL(readv), CALL(writev), CALL(pread64), CALL(pwrite64), CALL(preadv), CALL(pwritev),
	CALL(sendfile), CALL(pselect6), CALL(ppoll), CALL(signalfd4), CALL(vmsplice), CALL(splice),
	CALL(tee), CALL(readlinkat), CALL(newfstatat), CALL(fstat), CALL(sync), CALL(fsync),
	CALL(fdatasync), CALL(sync_file_range), CALL(timerfd_create), CALL(timerfd_settime),
	CALL(timerfd_gettime), CALL(utimensat), CALL(acct), CALL(capget), CALL(capset),
	CALL(personality), CALL(exit), CALL(exit_group), CALL(waitid), CALL(set_tid_address),
	CALL(unshare), CALL(futex), CALL(set_robust_list), CALL(get_robust_list), CALL(nanosleep),
	CALL(getitimer), CALL(setitimer), CALL(kexec_load), CALL(init_module), CALL(delete_module),
	CALL(timer_create), CALL(timer_gettime), CALL(timer_getoverrun), CALL(timer_settime),
	CALL(timer_delete), CALL(clock_settime), CALL(clock_gettime), CALL(clock_getres),
	CALL(clock_nanosleep), CALL(syslog), CALL(ptrace), CALL(sched_setparam),
	CALL(sched_setscheduler), CALL(sched_getscheduler), CALL(sched_getparam),
	CALL(sched_setaffinity), CALL(sched_getaffinity), CALL(sched_yield),
	CALL(sched_get_priority_max), CALL(sched_get_priority_min), CALL(sched_rr_get_interval),
	CALL(restart_syscall), CALL(kill), CALL(tkill), CALL(tgkill), CALL(sigaltstack),
	CALL(rt_sigsuspend), CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigpending),
	CALL(rt_sigtimedwait), CALL(rt_sigqueueinfo), CALL(rt_sigreturn), CALL(setpriority),
	CALL(getpriority), CALL(reboot), CALL(setregid), CALL(setgid), CALL(setreuid), CALL(setuid),
	CALL(setresuid), CALL(getresuid), CALL(setresgid), CALL(getresgid), CALL(setfsuid),
	CALL(setfsgid), CALL(times), CALL(setpgid), CALL(getpgid), CALL(getsid), CALL(setsid),
	CALL(getgroups), CALL(setgroups), CALL(uname), CALL(sethostname), CALL(setdomainname),
	CALL(getrlimit), CALL(setrlimit), CALL(getrusage), CALL(umask), CALL(prctl), CALL(getcpu),
	CALL(gettimeofday), CALL(settimeofday), CALL(adjtimex), CALL(getpid), CALL(getppid),
	CALL(getuid), CALL(geteuid), CALL(getgid), CALL(getegid), CALL(gettid), CALL(sysinfo),
	CALL(mq_open), CALL(mq_unlink), CALL(mq_timedsend), CALL(mq_timedreceive), CALL(mq_notify),
	CALL(mq_getsetattr), CALL(msgget), CALL(msgctl), CALL(msgrcv), CALL(msgsnd), CALL(semget),
	CALL(semctl), CALL(semtimedop), CALL(semop), CALL(shmget), CALL(shmctl), CALL(shmat),
	CALL(shmdt), CALL(socket), CALL(socketpair), CALL(bind), CALL(listen), CALL(accept),
	CALL(connect), CALL(getsockname), CALL(getpeername), CALL(sendto), CALL(recvfrom),
	CALL(setsockopt), CALL(getsockopt), CALL(shutdown), CALL(sendmsg), CALL(recvmsg),
	CALL(readahead), CALL(brk), CALL(munmap), CALL(mremap), CALL(add_key), CALL(request_key),
	CALL(keyctl), CALL(clone), CALL(execve), CALL(mmap), CALL(fadvise64), CALL(swapon),
	CALL(swapoff), CALL(mprotect), CALL(msync), CALL(mlock), CALL(munlock), CALL(mlockall),
	CALL(munlockall), CALL(mincore), CALL(madvise), CALL(remap_file_pages), CALL(mbind),
	CALL(get_mempolicy), CALL(set_mempolicy), CALL(migrate_pages), CALL(move_pages),
	CALL(rt_tgsigqueueinfo), CALL(perf_event_open), CALL(accept4), CALL(recvmmsg),
	[260] = CALL(wait4), CALL(prlimit64), CALL(fanotify_init), CALL(fanotify_mark),
	CALL(name_to_handle_at), CALL(open_by_handle_at), CALL(clock_adjtime), CALL(syncfs),
	CALL(setns), CALL(sendmmsg), CALL(process_vm_readv), CALL(process_vm_writev), CALL(kcmp),
	CALL(finit_module), CALL(sched_setattr), CALL(sched_getattr), CALL(renameat2),
	CALL(seccomp), CALL(getrandom), CALL(memfd_create), CALL(bpf), CALL(execveat),
	CALL(userfaultfd), CALL(membarrier), CALL(mlock2), CALL(copy_file_range), CALL(preadv2),
	CALL(pwritev2), CALL(pkey_mprotect), CALL(pkey_alloc), CALL(pkey_free), CALL(statx),
	CALL(io_pgetevents), CALL(rseq), CALL(kexec_file_load), [424] = CALL(pidfd_send_signal),
	CALL(io_uring_setup), CALL(io_uring_enter), CALL(io_uring_register), CALL(open_tree),
	CALL(move_mount), CALL(fsopen), CALL(fsconfig), CALL(fsmount), CALL(fspick),
	CALL(pidfd_open), CALL(clone3), CALL(close_range), CALL(openat2), CALL(pidfd_getfd),
	CALL(faccessat2), CALL(process_madvise), CALL(epoll_pwait2), CALL(mount_setattr),
	CALL(quotactl_fd), CALL(landlock_create_ruleset), CALL(landlock_add_rule),
	CALL(landlock_restrict_self), CALL(memfd_secret), CALL(process_mrelease), CALL(futex_waitv),
	CALL(set_mempolicy_home_node), CALL(cachestat), CALL(fchmodat2), CALL(map_shadow_stack),
	CALL(futex_wake), CALL(futex_wait), CALL(futex_requeue), CALL(statmount), CALL(listmount),
	CALL(lsm_get_self_attr), CALL(lsm_set_self_attr), CALL(lsm_list_modules), CALL(mseal),
};
/* clang-format on */

/* It errs towards yes. A load or store can also write its second register and its base. */
static bool may_write(uint32_t word, unsigned int to)
{
	bool is_access = BIT(word, 27) && !BIT(word, 25);

	return BITS(word, 4, 0) == to ||
	       (is_access &&
		(BITS(word, 9, 5) == to || BITS(word, 14, 10) == to || BITS(word, 20, 16) == to));
}

/* What the block leaves in a register before its last instruction, or UNTOUCHED or UNKNOWN. */
static int constant_in(const struct cst_block *block, unsigned int holder)
{
	for (size_t at = block->size - 4; at;) {
		uint32_t word = load_le32(block->code + (at -= 4));

		if ((word & 0x7fe0001f) == (0x52800000 | holder))
			return BITS(word, 20, 5);
		if (may_write(word, holder))
			return UNKNOWN;
	}
	return UNTOUCHED;
}

static bool is_direct(const struct cst_block *block)
{
	return block->image && block->isa == CST_ISA_A64 &&
	       (block->flags & (CST_RANGE_BRANCH | CST_RANGE_INDIRECT)) == CST_RANGE_BRANCH;
}

/* From version 2.41, glibc has one function for all calls that can be cancelled. It starts so. */
static bool passes_number_on(const struct cst_block *call)
{
	enum { PROLOGUE_SIZE = 32 };
	uint64_t size, target = call->offset + call->displacement;
	const uint8_t *bytes = is_direct(call) ? cst_image_bytes(call->image, &size) : NULL;

	if (!bytes || target > size || size - target < PROLOGUE_SIZE)
		return false;
	for (size_t at = 0; at < PROLOGUE_SIZE; at += 4)
		if (load_le32(bytes + target + at) == A64_MOV_X8_X6)
			return true;
	return false;
}

/* A short function that sets errno may lie between that one and the caller that has the number. */
static int number_from_callers(const struct cst_block *const *call,
			       const struct cst_block *const *end)
{
	int number;

	while (call < end && !passes_number_on(*call))
		call++;
	if (call == end)
		return UNKNOWN;
	number = constant_in(call[0], SEVENTH_ARGUMENT);
	if (number == UNTOUCHED && call + 1 < end && is_direct(call[1]) &&
	    call[1]->image == call[0]->image &&
	    call[1]->offset + call[1]->displacement == call[0]->offset)
		number = constant_in(call[1], SEVENTH_ARGUMENT);
	return number;
}

const char *system_call_name(const struct cst_block *const *blocks, size_t count)
{
	int number;

	if (!count || blocks[0]->isa != CST_ISA_A64 ||
	    load_le32(blocks[0]->code + blocks[0]->size - 4) != A64_SVC_0)
		return "syscall";
	number = constant_in(blocks[0], NUMBER_REGISTER);
	if (number < 0)
		number = number_from_callers(blocks + 1, blocks + count);
	return number >= 0 && number < (int)COUNT_OF(names) && names[number] ? names[number]
									     : "syscall";
}
