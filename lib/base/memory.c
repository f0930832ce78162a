#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <string.h>

void memory_exhausted(void)
{
	fputs("weft: out of memory\n", stderr);
	abort();
}

static void *require(void *allocation)
{
	if (allocation == NULL)
		memory_exhausted();
	return allocation;
}

void *memory_zeroed(size_t count, size_t size)
{
	return require(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_raw(size_t size)
{
	return require(malloc(MAX(size, 1)));
}

void *memory_resize(void *allocation, size_t size)
{
	return require(realloc(allocation, MAX(size, 1)));
}

void *memory_reserve(void *array, size_t *capacity, size_t count, size_t size)
{
	if (count <= *capacity)
		return array;
	*capacity = MAX(count, 2 * *capacity);
	return require(reallocarray(array, *capacity, size));
}

void *memory_copy(const void *data, size_t size)
{
	void *copy = memory_raw(size);

	return size > 0 ? memcpy(copy, data, size) : copy;
}

char *string_copy(const char *text)
{
	return require(strdup(text));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return require(length < 0 ? NULL : text);
}

size_t memory_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd; /* large blocks are mapped one by one */
}

FILE *string_stream_open(char **text, size_t *length)
{
	return require(open_memstream(text, length));
}

void string_stream_close(FILE *stream, char *const *text)
{
	if (ferror(stream) || fclose(stream) != 0 || *text == NULL)
		memory_exhausted();
}
