/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/hw/kernel-log.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "daemon/hw/clock.h"

#define DEVICE "/dev/kmsg"
#define MARK "cstraced: the trace is stopped"
#define DEBUG_LEVEL "<7>"

enum { RECORD_SIZE = 8192 };

static const char *const report_patterns[] = {
	"Unable to handle kernel *",
	"Internal error: *",
	"SError Interrupt on CPU*",
	"kernel BUG at *",
	"BUG: *",
	"Kernel panic - *",
	"WARNING: CPU: *",
	"WARNING: * at *CPU#*",
	"WARNING: *lock* detected*",
	"*watchdog: BUG: soft lockup*",
	"*Watchdog detected hard LOCKUP*",
	"*INFO: rcu_* stall*",
	"INFO: task * blocked for more than *",
};

static int open_at_end(int mode)
{
	int log = open(DEVICE, mode | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

int kernel_log_open(struct cst_error **error)
{
	int log = open_at_end(O_RDONLY);

	return log < 0 ? error_from_errno(error, errno, "cannot read " DEVICE) : log;
}

static bool read_record(int log, char record[RECORD_SIZE])
{
	ssize_t size;

	/* EPIPE says that records were overwritten, and the next read goes on after them. */
	while ((size = read(log, record, RECORD_SIZE - 1)) < 0 && errno == EPIPE)
		;
	record[MAX(size, 0)] = '\0';
	return size > 0;
}

/* A record is PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT, and then lines of keys and values. */
static bool split(const char *record, struct kernel_report *line)
{
	const char *sequence = strchr(record, ','), *text = strchr(record, ';');
	const char *time = sequence ? strchr(sequence + 1, ',') : NULL;

	if (!time || !text)
		return false;
	line->log_time = strtoull(time + 1, NULL, 10) * MICROSECOND;
	snprintf(line->text, sizeof(line->text), "%.*s", (int)strcspn(text + 1, "\n"), text + 1);
	return true;
}

bool kernel_log_parse(const char *record, struct kernel_report *report)
{
	if (!split(record, report))
		return false;
	for (size_t i = 0; i < COUNT_OF(report_patterns); i++)
		if (fnmatch(report_patterns[i], report->text, 0) == 0)
			return true;
	return false;
}

bool kernel_log_next(int log, struct kernel_report *report)
{
	char record[RECORD_SIZE];

	while (read_record(log, record))
		if (kernel_log_parse(record, report))
			return true;
	return false;
}

uint64_t kernel_log_time_ns(uint64_t log_time)
{
	static const char mark[] = DEBUG_LEVEL MARK "\n";
	cleanup_close int log = open_at_end(O_RDWR);
	uint64_t now = now_ns();
	char record[RECORD_SIZE];
	struct kernel_report line;

	if (log < 0 || write(log, mark, strlen(mark)) < 0)
		return 0;
	while (read_record(log, record))
		if (split(record, &line) && strcmp(line.text, MARK) == 0)
			return now - (line.log_time - log_time);
	return 0;
}
