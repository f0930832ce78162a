/*
 * Heap allocation that cannot fail: the process ends with a message instead. Whatever a peer or a
 * user can make large is checked against a limit first. Release with free(). uthash, jansson and
 * OpenSSL are made to end the same way.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

/* Makes room for `count` elements in a growing array. New elements are not initialised. */
#define RESERVE(array, capacity, count) \
	((array) = memory_reserve(array, &(capacity), count, sizeof(*(array))))

_Noreturn void memory_exhausted(void);

void *memory_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_raw(size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *allocation, size_t size) __attribute__((returns_nonnull));
void *memory_reserve(void *array, size_t *capacity, size_t count, size_t size);
void *memory_copy(const void *data, size_t size) __attribute__((returns_nonnull));
char *string_copy(const char *text) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* The bytes allocated and not yet freed. It locks each thread's arena in turn, so ask seldom. */
size_t memory_in_use(void);

/* open_memstream() and fclose(), without the chance of a text that is cut short. */
FILE *string_stream_open(char **text, size_t *length) __attribute__((returns_nonnull));
void string_stream_close(FILE *stream, char *const *text);
