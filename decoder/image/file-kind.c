/* SPDX-License-Identifier: Apache-2.0 */
#include "decoder/image/file-kind.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>

#include "common/util/macros.h"

enum { TEXT_SAMPLE = 4096, SHORTEST_TEXT = 8, LINE_SIZE = 128 };

#define UNPACK "unpack it first"
#define HEX "[0-9a-fA-F]"
#define HEX2 HEX HEX
#define HEX8 HEX2 HEX2 HEX2 HEX2

/* In a hint, the command is @before, the file's name and @after. */
struct file_kind {
	const char *name, *before, *after;
};

static const struct {
	size_t offset;
	const char *magic;
	struct file_kind kind;
} packed_files[] = {
	{ 0, "\x1f\x8b\x08", { "compressed with gzip", "gzip -dc <", " >" } },
	{ 0, "\3757zXZ", { "compressed with xz", "xz -dc <", " >" } },
	{ 0, "\x28\xb5\x2f\xfd", { "compressed with zstd", "zstd -dc <", " >" } },
	{ 4, "1AY&SY", { "compressed with bzip2", "bzip2 -dc <", " >" } },
	{ 30,
	  "version",
	  { "a sigrok archive of a pin's levels", "sigrok-cli -i ",
	    " -P uart:rx=CHANNEL:baudrate=RATE -B uart=rx >" } },
	{ 0, "PK\3\4", { "a zip archive", "unzip ", NULL } },
	{ 257, "ustar", { "a tar archive", "tar -xf ", NULL } },
	{ 0, "UF2\nWQ]\x9e", { "a UF2 file", NULL, NULL } },
};

/* By the first line that is not blank. */
static const struct {
	const char *pattern;
	struct file_kind kind;
} text_files[] = {
	{ ":" HEX8 "*", { "Intel HEX text", "objcopy -I ihex -O binary ", " " } },
	{ "S[0-9]" HEX8 "*", { "S-record text", "objcopy -I srec -O binary ", " " } },
	{ HEX8 ": " HEX2 HEX2 " *", { "text from xxd", "xxd -r <", " >" } },
	{ HEX8 "  " HEX2 " *|*",
	  { "text from hexdump -C",
	    "perl -ne 'next unless /^(\\w{8}) *([^|]*)/; print $line while $at < hex $1 and $at += "
	    "16; $line = pack \"H*\", $2 =~ s/\\s//gr; print $line; $at += length $line' <",
	    " >" } },
};

static const struct file_kind hex_words = {
	"text, with 32-bit words in hexadecimal",
	"perl -ne 's/.*://; print pack \"V*\", map hex, /\\b(?:0x)?([0-9a-f]{8})\\b/gi' <", " >"
};
static const struct file_kind hex_bytes = {
	"text, with bytes in hexadecimal",
	"perl -ne 's/.*://; s/0x//gi; print pack \"(H2)*\", /[0-9a-f]{2}/gi' <", " >"
};
static const struct file_kind wide_text = { "UTF-16 text, as PowerShell's > makes of any output",
					    NULL, NULL };
static const struct file_kind other_text = { "text", NULL, NULL };

/* As a shell needs it. */
static const char *quote(const char *path, char *text, size_t size)
{
	size_t used = 0;

	if (!path[strspn(path,
			 "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,./_-")])
		return path;
	text[used++] = '\'';
	for (; *path && used + sizeof("'\\'''") < size; path++)
		used += sprintf(text + used, *path == '\'' ? "'\\''" : "%c", *path);
	memcpy(text + used, "'", 2);
	return text;
}

static int refuse(const char *path, const struct file_kind *kind, enum file_role role,
		  const char *address, struct cst_error **error)
{
	bool is_code = role == FILE_AS_CODE;
	const char *output = is_code ? "code.bin" : "converted.bin";
	char quoted[PATH_MAX];

	error_set(error, CST_ERROR_BAD_INPUT, "%s is not %s: it is %s", path,
		  is_code ? "code" : "a capture", kind->name);
	if (!kind->before)
		return error_hint(
			error, is_code ? "give the ELF file, or the bytes of memory as FILE@ADDRESS"
				       : "have the tool that made it save the bytes as they are, "
					 "in binary");
	path = quote(path, quoted, sizeof(quoted));
	if (!kind->after)
		return error_hint(error, UNPACK ", with `%s%s`", kind->before, path);
	if (!address)
		return error_hint(error, "%s, with `%s%s%s%s`",
				  strstr(kind->name, "compressed") ? UNPACK : "convert it",
				  kind->before, path, kind->after, output);
	return error_hint(error,
			  "give the ELF file, or convert it with `%s%s%s%s` and pass --image %s@%s",
			  kind->before, path, kind->after, output, output, address);
}

int file_refuse_packed(const char *path, struct span head, enum file_role role,
		       struct cst_error **error)
{
	for (size_t i = 0; i < COUNT_OF(packed_files); i++) {
		const char *magic = packed_files[i].magic;

		if (span_is(span_first(span_from(head, packed_files[i].offset), strlen(magic)),
			    magic) &&
		    (packed_files[i].offset != 30 || span_is(span_first(head, 2), "PK")))
			return refuse(path, &packed_files[i].kind, role, NULL, error);
	}
	return 0;
}

/* ASCII, or UTF-8 among it, with at least one space or line's end unless it is all hexadecimal. */
static bool is_text(struct span head)
{
	size_t due = 0, wide = 0, spaces = 0, digits = 0;

	for (size_t i = 0; i < head.size; i++) {
		uint8_t byte = head.bytes[i];

		if ((byte >> 6 == 2) != (due > 0) || byte >= 0xf5 || byte == 0x7f ||
		    (byte < ' ' && !isspace(byte) && byte != '\033'))
			return false;
		due = byte >= 0xc0 ? 1U + (byte >= 0xe0) + (byte >= 0xf0) : due - (due > 0);
		wide += byte >> 7;
		spaces += byte == ',' || (byte < 0x80 && isspace(byte) && byte != '\t');
		digits += byte < 0x80 && isxdigit(byte);
	}
	return head.size >= SHORTEST_TEXT && 2 * wide < head.size &&
	       (spaces || digits == head.size);
}

static bool is_wide_text(struct span head)
{
	size_t zeros = 0;

	for (size_t i = 3; i < head.size; i += 2)
		zeros += !head.bytes[i];
	return head.size >= SHORTEST_TEXT && span_is(span_first(head, 2), "\xff\xfe") &&
	       3 * zeros > head.size;
}

/* Copies the next line that is not blank, and steps over it. */
static bool next_line(struct span *text, char *line)
{
	size_t size = 0;

	while (text->size && (isspace(text->bytes[0]) || text->bytes[0] >= 0x80))
		*text = span_from(*text, 1);
	while (size < text->size && text->bytes[size] != '\n' && text->bytes[size] != '\r')
		size++;
	snprintf(line, LINE_SIZE, "%.*s", (int)MIN(size, (size_t)LINE_SIZE),
		 (const char *)text->bytes);
	*text = span_from(*text, size);
	return size;
}

static uint64_t hex_field(const char *line, size_t start, int digits)
{
	char field[9] = "";

	if (strlen(line) > start)
		snprintf(field, sizeof(field), "%.*s", digits, line + start);
	return strtoull(field, NULL, 16);
}

/* Where objcopy's output starts, for Intel HEX or S-records. */
static uint64_t lowest_address(struct span text)
{
	uint64_t lowest = UINT64_MAX, base = 0;
	char line[LINE_SIZE];

	while (next_line(&text, line)) {
		uint64_t type = line[0] == ':' ? hex_field(line, 7, 2) : UINT64_MAX;

		if (line[0] == 'S' && line[1] >= '1' && line[1] <= '3')
			lowest = MIN(lowest, hex_field(line, 4, 2 * (line[1] - '0') + 2));
		else if (type == 0)
			lowest = MIN(lowest, base + hex_field(line, 3, 4));
		else if (type == 2 || type == 4)
			base = hex_field(line, 9, 4) << (type == 2 ? 4 : 16);
	}
	return lowest;
}

/* Numbers in hexadecimal, perhaps after an address and a colon. */
static const struct file_kind *kind_of_numbers(const char *line)
{
	size_t digits;

	line = strrchr(line, ':') ? strrchr(line, ':') + 1 : line;
	line += strspn(line, " \t");
	if (line[strspn(line, "0123456789abcdefABCDEFxX, \t")])
		return &other_text;
	line += strncasecmp(line, "0x", 2) == 0 ? 2 : 0;
	digits = strspn(line, "0123456789abcdefABCDEF");
	if (digits == 8)
		return &hex_words;
	return digits == 2 || digits > 16 ? &hex_bytes : &other_text;
}

int file_refuse_text(const char *path, struct span head, enum file_role role,
		     struct cst_error **error)
{
	char line[LINE_SIZE], address[32] = "ADDRESS";
	const struct file_kind *kind = NULL;
	struct span rest = head;

	if (is_wide_text(span_first(head, TEXT_SAMPLE)))
		return refuse(path, &wide_text, role, NULL, error);
	if (!is_text(span_first(head, TEXT_SAMPLE)))
		return 0;
	next_line(&rest, line);
	for (size_t i = 0; !kind && i < COUNT_OF(text_files); i++)
		kind = fnmatch(text_files[i].pattern, line, 0) == 0 ? &text_files[i].kind : NULL;
	if (kind && role == FILE_AS_CODE && lowest_address(head) != UINT64_MAX)
		snprintf(address, sizeof(address), "%#" PRIx64, lowest_address(head));
	return refuse(path, kind ?: kind_of_numbers(line), role,
		      role == FILE_AS_CODE ? address : NULL, error);
}
