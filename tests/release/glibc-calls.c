/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Debian has libelf, libyaml, libfdt and zlib built only against glibc. These are the functions of
 * glibc's own that they call, so that the test of the musl build can link them.
 */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define UNUSED __attribute__((unused))

int checked_vsnprintf(char *text, size_t size, int level, size_t room, const char *format,
		      va_list arguments) __asm__("__vsnprintf_chk");
int checked_snprintf(char *text, size_t size, int level, size_t room, const char *format,
		     ...) __asm__("__snprintf_chk");
int checked_sprintf(char *text, int level, size_t room, const char *format,
		    ...) __asm__("__sprintf_chk");
void *find_byte(const void *bytes, int byte) __asm__("rawmemchr");

int checked_vsnprintf(char *text, size_t size, UNUSED int level, UNUSED size_t room,
		      const char *format, va_list arguments)
{
	return vsnprintf(text, size, format, arguments);
}

int checked_snprintf(char *text, size_t size, UNUSED int level, UNUSED size_t room,
		     const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return length;
}

int checked_sprintf(char *text, UNUSED int level, UNUSED size_t room, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsprintf(text, format, arguments);
	va_end(arguments);
	return length;
}

void *find_byte(const void *bytes, int byte)
{
	return memchr(bytes, byte, PTRDIFF_MAX);
}
