/* SPDX-License-Identifier: Apache-2.0 */
/* The XML documents that gdb reads in pieces. */
#include <inttypes.h>

#include "cli/gdb/server.h"

/* A process maps its program lowest, and only a program has both an entry and no ".so". */
static const struct placed_image *find_program(const struct gdb_server *server)
{
	const struct placed_image *program = NULL;

	array_for_each(placed, &server->code.images) {
		const struct cst_image *image = placed->mapping.image;

		if (image_suits_gdb(image) && cst_image_entry(image, &(uint64_t){ 0 }) &&
		    !strstr(cst_image_name(image), ".so") &&
		    (!program || placed->mapping.start < program->mapping.start))
			program = placed;
	}
	return program;
}

/* gdb asks this only if it was given a program. */
int answer_offsets(struct gdb_server *server, UNUSED const char *text, FILE *reply,
		   UNUSED struct cst_error **error)
{
	const struct placed_image *program = find_program(server);

	server->clients_program = program ? program->mapping.image : NULL;
	if (program)
		fprintf(reply, "Text=%" PRIx64 ";Data=%" PRIx64 ";Bss=%" PRIx64, program->bias,
			program->bias, program->bias);
	return 0;
}

static void write_program_path(const struct gdb_server *server, FILE *out)
{
	const struct placed_image *program = find_program(server);
	cleanup_free char *path =
		program ? realpath(library_file(program->mapping.image), NULL) : NULL;

	fputs(path ?: "", out);
}

static int write_libraries(struct gdb_server *server, enum library_list_form form, FILE *out,
			   struct cst_error **error)
{
	server->told_names = server->code.names_version;
	return libraries_write(&server->libraries, &server->code, server->is_64bit,
			       server->clients_program, form, out, error);
}

/* Leaves @out empty for a document that does not exist. */
static int write_document(struct gdb_server *server, const char *name, FILE *out,
			  struct cst_error **error)
{
	if (packet_take(&name, "threads:read::"))
		return write_threads(server, out, error);
	if (packet_take(&name, "libraries:read::"))
		return write_libraries(server, LIBRARIES_PLAIN, out, error);
	if (packet_take(&name, "libraries-svr4:read::"))
		return write_libraries(server, LIBRARIES_SVR4, out, error);
	if (packet_take(&name, "exec-file:read:"))
		write_program_path(server, out);
	if (packet_take(&name, "traceframe-info:read::"))
		write_available_memory(server, out);
	if (packet_take(&name, "features:read:target.xml:")) {
		server->is_64bit = server->playback.now.isa == CST_ISA_A64;
		registers_describe(out, server->is_64bit);
	}
	return 0;
}

static int prepare_document(struct gdb_server *server, const char *name, struct cst_error **error)
{
	FILE *out;
	int result;

	free(TAKE(server->document));
	out = open_memstream(&server->document, &server->document_size);
	result = out ? write_document(server, name, out, error) : -1;
	return !out || fclose(out) != 0 ? error_no_memory(error) : result;
}

int answer_transfer(struct gdb_server *server, const char *text, FILE *reply,
		    struct cst_error **error)
{
	const char *range = strrchr(text, ':');
	uint64_t offset, size;

	if (!range || !packet_take(&range, ":") || !packet_take_pair(&range, &offset, &size))
		return refuse_packet(reply);
	if (!offset && prepare_document(server, text, error) < 0)
		return -1;
	if (!server->document_size)
		return 0;
	offset = MIN(offset, server->document_size);
	size = MIN(MIN(size, PACKET_SIZE_LIMIT / 2), server->document_size - offset);
	fputc(offset + size < server->document_size ? 'm' : 'l', reply);
	fwrite(server->document + offset, 1, size, reply);
	return 0;
}
