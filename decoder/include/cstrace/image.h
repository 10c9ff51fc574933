/* SPDX-License-Identifier: Apache-2.0 */
/* Images: the files that hold traced code. They belong to their capture, and are thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cstrace/error.h>
#include <cstrace/record.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cst_image;

/* The paths of the images that stand for code which a program made, or changed unseen. */
#define CST_GENERATED_IMAGE "[generated code]"
#define CST_CHANGED_IMAGE "[changed code]"

struct cst_symbol {
	const char *name; /* not demangled; a PLT stub is "NAME@plt" */
	uint64_t offset, size; /* within the image's bytes */
};

/* A part of an ELF file that is loaded. */
struct cst_segment {
	uint64_t address, offset, size; /* @address is the link address; @size is within the file */
	bool is_executable;
};

/* Opens a file on this host that belongs to no capture. Close only an image that this gave. */
const struct cst_image *cst_image_open(const char *path, struct cst_error **error);
void cst_image_close(const struct cst_image *image);

/* Names and symbols come from the capture: treat them as untrusted text. */
const char *cst_image_path(const struct cst_image *image); /* on the traced machine */
const char *cst_image_name(const struct cst_image *image); /* the last part of that */
const char *cst_image_build_id(const struct cst_image *image); /* hexadecimal, or NULL */
/* Allows for perf, which cuts or pads every ID to 20 bytes. An empty ID matches nothing. */
bool cst_build_id_matches(const char *recorded, const char *actual);

/* The file on this host that supplies the bytes, or NULL if none was found. */
const char *cst_image_file(const struct cst_image *image);
/* For an image with no file: why not, and which option would supply one. Otherwise NULL. */
const char *cst_image_problem(const struct cst_image *image);
/* The file on this host that has its DWARF, which may be its own; or NULL. */
const char *cst_image_debug_file(const struct cst_image *image);
/* The separate file that gives its symbols or its DWARF, or NULL. */
const char *cst_image_symbol_file(const struct cst_image *image);

/* NULL, with a size of 0, if no file was found. */
const uint8_t *cst_image_bytes(const struct cst_image *image, uint64_t *size);
bool cst_image_is_elf(const struct cst_image *image);
/* Whether it is an ELF file that always runs at its link addresses. */
bool cst_image_is_fixed(const struct cst_image *image);
/* Whether it is a kernel module that was placed where the kernel had loaded it. */
bool cst_image_is_module(const struct cst_image *image);
/* Whether it is a copy of memory that could change: a running kernel, or generated code. */
bool cst_image_is_live(const struct cst_image *image);
/* In the order of the ELF file. Other images have none. */
const struct cst_segment *cst_image_segments(const struct cst_image *image, size_t *count);
/* The offset of an ELF file's entry point. False if it has none. */
bool cst_image_entry(const struct cst_image *image, uint64_t *offset);

/* The address that objdump shows for @offset; @offset itself if the image is not ELF. */
uint64_t cst_image_link_address(const struct cst_image *image, uint64_t offset);
/* The inverse of that. False if the file holds no byte of the address. */
bool cst_image_offset_of(const struct cst_image *image, uint64_t link_address, uint64_t *offset);
/*
 * The instruction set at a link address, by the mapping symbols of the file with the DWARF or else
 * of the image's own. CST_ISA_OTHER is data, or unknown. Lowers *@end to where the answer changes.
 */
enum cst_isa cst_image_isa_at(const struct cst_image *image, uint64_t link_address, uint64_t *end);

/* Finds the function that holds @offset. */
bool cst_image_symbol(const struct cst_image *image, uint64_t offset, struct cst_symbol *symbol);
/* Lists every name, aliases included, in order of offset. False for an @index past the end. */
bool cst_image_list_symbol(const struct cst_image *image, size_t index, struct cst_symbol *symbol);
/*
 * Finds a function by the exact spelling of any of its symbols. Static functions can share one, so
 * start *@cursor at 0 and call again for the next. cstrace/function.h takes names as people type.
 */
bool cst_image_find_symbol(const struct cst_image *image, const char *name, size_t *cursor,
			   struct cst_symbol *symbol);

enum cst_name_form {
	CST_NAME_SHORT, /* std::vector<int>::push_back */
	CST_NAME_FULL, /* with its parameter types, which tell overloads apart */
};

/*
 * Demangles a C++ or Rust name, keeping an "@plt" suffix, and copies any other. The caller frees
 * the result, which is NULL when memory runs out. This is slow, so keep the result.
 */
char *cst_demangle(const char *name, enum cst_name_form form);

#ifdef __cplusplus
}
#endif
