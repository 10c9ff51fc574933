/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "common/util/text.h"

#define PROGRESS_DELAY_MS 500
#define UPDATE_PERIOD_MS 50
#define PROGRESS_WIDTH 24
#define PIPE_SIZE (1 << 20)

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static bool is_capable_terminal(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static bool is_file(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

void terminal_clear_progress(struct terminal *terminal)
{
	if (terminal->shows_progress)
		dprintf(STDERR_FILENO, "\r\033[K");
	terminal->shows_progress = false;
}

void terminal_go_live(struct terminal *terminal)
{
	terminal->is_live = true;
	terminal->wants_pager = terminal->may_show_progress = false;
}

bool terminal_is_due(const struct terminal *terminal)
{
	return terminal->is_live || now_ms() >= terminal->next_update_time;
}

static void draw_progress(struct terminal *terminal, double fraction)
{
	int filled = (int)(fraction * PROGRESS_WIDTH);
	char bar[PROGRESS_WIDTH + 1] = "";

	/* A job in the background must not draw over the shell's prompt. */
	if (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	for (int i = 0; i < PROGRESS_WIDTH; i++)
		bar[i] = i < filled ? '#' : '.';
	dprintf(STDERR_FILENO, "\rdecoding [%s] %3d%%", bar, (int)(fraction * 100));
	terminal->shows_progress = true;
}

void terminal_update(struct terminal *terminal, double fraction)
{
	uint64_t now = now_ms();

	terminal->next_update_time = now + UPDATE_PERIOD_MS;
	writer_flush(&terminal->out, NULL);
	if (terminal->may_show_progress && now >= terminal->first_progress_time)
		draw_progress(terminal, fraction);
}

/* The shell parses the pager's command; if there is no such program, the text still shows. */
static int spawn_pager(const char *pager, int input, pid_t *pid)
{
	cleanup_free char *script = text_format("export LESS=\"${LESS-FRX}\"; %s\n"
						"[ $? -ne 127 ] || exec cat",
						pager);
	char *arguments[] = { "sh", "-c", script, NULL };
	posix_spawn_file_actions_t actions;
	int failure;

	if (!script || posix_spawn_file_actions_init(&actions) != 0)
		return -1;
	failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
			  ?: posix_spawn(pid, "/bin/sh", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return failure ? -1 : 0;
}

static void start_pager(struct terminal *terminal)
{
	/* The colours need -R even if $LESS lacks it. */
	const char *pager = getenv("CSTRACE_PAGER") ?: getenv("PAGER") ?: "less -R 2>/dev/null";
	int ends[2];

	if (!*pager || strcmp(pager, "cat") == 0 || pipe2(ends, O_CLOEXEC) < 0)
		return;
	/* Ctrl-C is the pager's from now on: to die first would leave it fighting the shell. */
	if (spawn_pager(pager, ends[0], &terminal->pager) == 0) {
		signal(SIGINT, SIG_IGN);
		terminal->out.fd = ends[1];
	} else {
		close(ends[1]);
	}
	close(ends[0]);
}

static void start_on_terminal(struct writer *out)
{
	struct terminal *terminal = (struct terminal *)out;

	terminal_clear_progress(terminal);
	terminal->may_show_progress = false;
	if (terminal->wants_pager)
		start_pager(terminal);
}

static void ignore_signal(UNUSED int number)
{
}

int terminal_open(struct terminal *terminal, const struct terminal_options *options,
		  struct cst_error **error)
{
	bool is_capable = is_capable_terminal(STDOUT_FILENO);
	const char *no_colour = getenv("NO_COLOR") ?: "";

	*terminal = (struct terminal){
		.wants_pager = is_capable && !options->no_pager,
		.may_show_progress = is_capable_terminal(STDERR_FILENO) && is_file(STDOUT_FILENO),
		.next_update_time = now_ms() + UPDATE_PERIOD_MS,
		.first_progress_time = now_ms() + PROGRESS_DELAY_MS,
	};
	if (writer_init(&terminal->out, STDOUT_FILENO, "to standard output", error) < 0)
		return -1;
	terminal->out.has_colour = options->colour == COLOUR_ALWAYS ||
				   (options->colour == COLOUR_AUTO && is_capable && !*no_colour);
	if (isatty(STDOUT_FILENO))
		terminal->out.start = start_on_terminal;
	/* Unlike SIG_IGN, a handler does not pass to the pager. */
	signal(SIGPIPE, ignore_signal);
	/* Fewer wake-ups of the reader. It fails, harmlessly, on anything but a pipe. */
	fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

int terminal_close(struct terminal *terminal, struct cst_error **error)
{
	int result;

	terminal_clear_progress(terminal);
	if (!terminal->out.buffer)
		return 0;
	result = writer_flush(&terminal->out, error);
	writer_release(&terminal->out);
	if (terminal->pager) {
		close(terminal->out.fd);
		TEMP_FAILURE_RETRY(waitpid(terminal->pager, NULL, 0));
		signal(SIGINT, SIG_DFL);
	}
	return result;
}
