/* SPDX-License-Identifier: Apache-2.0 */
/* `cstrace doctor --report`: one file with what it takes to understand a machine from afar. */
#include <fcntl.h>

#include "cli/doctor.h"
#include "common/util/directory.h"
#include "common/util/text.h"
#include "daemon/doctor/machine-report.h"
#include "daemon/doctor/tarball.h"
#include "decoder/output/output-file.h"

typedef void text_writer(struct writer *out, const struct doctor *doctor);

static void write_transcript(struct writer *out, const struct doctor *doctor)
{
	writer_bytes(out, doctor->transcript.buffer, writer_size(&doctor->transcript));
}

static void write_machine(struct writer *out, const struct doctor *doctor)
{
	machine_report_write(out, doctor->hardware.topology);
}

static int add_file(const struct doctor *doctor, const char *name, text_writer *write_text,
		    struct cst_error **error)
{
	cleanup_free char *path = text_format("%s/%s", doctor->folder, name);
	cleanup_output_file struct output_file file = { 0 };

	if (!path)
		return error_no_memory(error);
	if (output_file_open(&file, path, error) < 0)
		return -1;
	write_text(&file.writer, doctor);
	return output_file_commit(&file, error);
}

int doctor_save_report(const struct doctor *doctor, const char *path, struct cst_error **error)
{
	cleanup_free char *sysfs_capture = text_format("%s/sysfs", doctor->folder);
	cleanup_output_file struct output_file file = { 0 };

	/* sysfs traces whole CPUs, so that capture can hold other processes. */
	if (!sysfs_capture)
		return error_no_memory(error);
	directory_remove_tree(AT_FDCWD, sysfs_capture);
	if (add_file(doctor, "doctor.txt", write_transcript, error) < 0 ||
	    add_file(doctor, "machine.json", write_machine, error) < 0 ||
	    output_file_open(&file, path, error) < 0)
		return -1;
	if (tarball_write(file.writer.fd, doctor->folder, "cstrace-report", error) < 0)
		return error_prefix(error, "%s", path);
	return output_file_commit(&file, error);
}
