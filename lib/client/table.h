/* Prints an array of JSON objects as aligned columns. Text is escaped. */
#pragma once

#include <stdio.h>

#include "control/json.h"

enum cell_format {
	CELL_TEXT, /* a string, a flag as "yes" or "no", or an array of strings */
	CELL_COUNT,
	CELL_SIZE,
	CELL_RATE,
	CELL_DURATION, /* from seconds */
	CELL_PERCENT,  /* from a fraction */
};

struct column {
	const char *heading;
	const char *key; /* a member that is missing or null shows as "-" */
	enum cell_format format;
};

/* The columns end with one that has no heading. */
void table_print(FILE *out, const struct column *columns, const json_t *rows);
/* One object, as a line for each column. */
void table_print_fields(FILE *out, const struct column *columns, const json_t *row);
