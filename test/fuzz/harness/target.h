/*
 * A target feeds one input to a parser, and checks with cmocka's assertions what must hold for any
 * input. The same input always does the same. libFuzzer and the replay in CI both run them.
 */
#pragma once

#include "base/bytes.h"
#include "support/test.h"

/* Where a target puts the inputs that a search starts from. */
struct seeds {
	void (*add)(struct seeds *seeds, const void *data, size_t length);
};

struct part {
	void (*run)(struct reader input);
	void (*sow)(struct seeds *seeds);
	bool has_edits; /* its input is a meddler's */
};

/* The first byte of an input picks the part that gets the rest. */
struct target {
	const char *name;
	const struct part *parts[3];
};

extern const struct target targets[]; /* up to one without a name */

/* NULL if there is none. */
const struct part *target_part(const struct target *target, uint8_t first_byte);
void target_sow(const struct target *target, struct seeds *seeds);
/* Also fails if the run leaves a descriptor open. */
void target_run(const struct target *target, const void *data, size_t length);

void seeds_add_text(struct seeds *seeds, const char *text);
/* Frees the writer's data. */
void seeds_add_written(struct seeds *seeds, struct writer *writer);

/* A span with a 16-bit length before it, cut short where the input ends. */
struct reader input_piece(struct reader *input);
void write_piece(struct writer *writer, const void *data, size_t length);
/* The input up to its next NUL, which is passed. free() it. */
char *input_text(struct reader *input);
/* The path of a file in memory that holds these bytes until the next call. */
const char *input_file(struct reader content);
/* Whether it is the very text that input_file() returned. */
bool is_input_file(const char *path);

/*
 * The linker sends the product's calls of a function that meson.build lists to WRAPPED(function),
 * which reaches the function itself as REAL(function).
 */
#define WRAPPED(function) wrapped_##function
#define REAL(function) real_##function
#define DECLARE_WRAP(function)                                            \
	__typeof__(function) REAL(function) __asm__("__real_" #function); \
	__typeof__(function) WRAPPED(function) __asm__("__wrap_" #function)
