/* SPDX-License-Identifier: Apache-2.0 */
/* What the parts of the snapshot reader share. */
#pragma once

#include "common/util/hash-map.h"
#include "decoder/input/capture.h"
#include "decoder/input/snapshot/ini-file.h"

/* Devices and buffers are found by name: exactly, or failing that in another case. */
enum name_kind { NAME_DEVICE, NAME_LOCATION, NAME_BUFFER };

struct snapshot_device {
	char *name;
	bool is_core;
	enum cst_profile profile; /* of a core */
	int32_t cpu; /* of a core */
	int32_t source; /* in the capture, or -1 for all but the sources that can be decoded */
	int32_t core; /* of a source: the device that it traces, or -1 */
};

struct dump {
	uint64_t address, size, offset;
	uint32_t image;
	uint32_t device;
	uint32_t order; /* of listing */
	uint8_t spaces;
	bool is_private; /* another core has other bytes at its addresses */
};

/* The files of one buffer. */
struct buffer_files {
	ARRAY(struct extent) extents;
	uint64_t size;
	uint64_t used; /* by fragments */
	bool is_incomplete; /* a file is missing */
};

struct snapshot_reader {
	struct cst_capture *capture;
	const struct cst_capture_options *options;
	const char *directory;
	bool has_manifest;
	struct manifest manifest; /* empty for a plain snapshot */
	size_t ini_bytes;
	ARRAY(struct snapshot_device) devices;
	ARRAY(struct dump) dumps;
	ARRAY(struct buffer_files) buffers; /* beside the capture's */
	struct hash_map names;
	struct cst_error
		*unread_source; /* why the first source that was left out could not be read */
};

/* Returns 0, 1 if the name is taken, or -1. */
int reader_add_name(struct snapshot_reader *reader, enum name_kind kind, const char *name,
		    uint32_t index, struct cst_error **error);
/* The index, or -1. */
int reader_find_name(const struct snapshot_reader *reader, enum name_kind kind, const char *name);
/* Where a file that the snapshot names is on this host. A new string, or NULL. */
char *reader_path(const struct snapshot_reader *reader, const char *name, struct cst_error **error);
/* Reads the ini file that @entry of @parent names. */
int reader_read_ini(struct snapshot_reader *reader, const struct ini_file *parent,
		    const struct ini_entry *entry, struct ini_file *file, struct cst_error **error);

int devices_read(struct snapshot_reader *reader, const struct ini_file *snapshot,
		 struct cst_error **error);
/* Adds a device for the source that @section of a trace dump's metadata describes. */
int devices_read_dumped_source(struct snapshot_reader *reader, const struct ini_file *file,
			       const struct ini_section *section, struct cst_error **error);
/* Fails if every source had to be left out for a mistake, and gives the first. */
int devices_check_any_source(struct snapshot_reader *reader, struct cst_error **error);
/* Notes the dumps of the last device. */
int dumps_read(struct snapshot_reader *reader, const struct ini_file *file,
	       struct cst_error **error);
/* Turns the dumps into the capture's history, once sources know their cores. */
int dumps_map(struct snapshot_reader *reader, struct cst_error **error);
/* Reads the trace metadata: buffers, and which source belongs to which core and buffer. */
int buffers_read(struct snapshot_reader *reader, const struct ini_file *file,
		 struct cst_error **error);
/* Gives the enum cst_framing that @format names, or -1. */
int buffers_read_framing(const struct ini_file *file, const struct ini_entry *format,
			 struct cst_error **error);
/* Opens the files of the last buffer. A missing one ends it, and *@missing gets the first such
 * error. */
int buffers_open_files(struct snapshot_reader *reader, const struct ini_file *file,
		       const struct ini_entry *names, struct cst_error **missing,
		       struct cst_error **error);
int buffers_route(struct snapshot_reader *reader, uint32_t index, uint16_t source,
		  struct cst_error **error);
/* Reads the sources and buffers of a trace dump, in place of a snapshot's ini files. */
int trace_dump_read(struct snapshot_reader *reader, struct cst_error **error);
/* Takes processes, images and the like from the manifest, in place of dumps. */
int recording_read(struct snapshot_reader *reader, struct cst_error **error);
/* A buffer that has no fragment in @manifest becomes one fragment. */
int fragments_add(struct snapshot_reader *reader, const struct manifest *manifest,
		  struct cst_error **error);
