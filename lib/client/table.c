#include "client/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define GAP "  "
#define FIELD_COLUMN 30

static char *join_texts(const json_t *texts)
{
	char *joined = string_copy(json_array_size(texts) == 0 ? "-" : "");
	const json_t *text;
	size_t i;

	json_array_foreach(texts, i, text) {
		char *longer = string_format("%s%s%s", joined, i > 0 ? ", " : "",
					     json_is_string(text) ? json_string_value(text) : "?");

		free(joined);
		joined = longer;
	}
	return joined;
}

static char *format_cell(const struct column *column, const json_t *row)
{
	const json_t *value = json_object_get(row, column->key);

	if (value == NULL || json_is_null(value))
		return string_copy("-");
	switch (column->format) {
	case CELL_COUNT:
		return string_format("%" PRIu64, json_get_count(row, column->key));
	case CELL_SIZE:
		return string_copy(format_size(json_get_count(row, column->key)).text);
	case CELL_RATE:
		return string_copy(format_rate(json_get_count(row, column->key)).text);
	case CELL_DURATION:
		return string_copy(format_duration(json_get_ns(row, column->key)).text);
	case CELL_PERCENT:
		return string_format("%.1f%%", 100 * json_number_value(value));
	case CELL_TEXT:
		break;
	}
	if (json_is_boolean(value))
		return string_copy(json_is_true(value) ? "yes" : "no");
	return json_is_array(value) ? join_texts(value)
				    : string_copy(json_get_text(row, column->key));
}

/* The heading for a NULL row. free() it. */
static char *cell_text(const struct column *column, const json_t *row)
{
	char *raw = row != NULL ? format_cell(column, row) : string_copy(column->heading);
	char *escaped = text_escape(raw);

	free(raw);
	return escaped;
}

/* Numbers stand to the right, and no line ends in spaces. */
static void print_row(FILE *out, const struct column *columns, const int *widths, const json_t *row)
{
	for (size_t i = 0; columns[i].heading != NULL; i++) {
		bool last = columns[i + 1].heading == NULL;
		char *text = cell_text(&columns[i], row);

		if (columns[i].format != CELL_TEXT)
			fprintf(out, "%*s", widths[i], text);
		else
			fprintf(out, "%-*s", last ? 0 : widths[i], text);
		fputs(last ? "\n" : GAP, out);
		free(text);
	}
}

static int column_width(const struct column *column, const json_t *rows)
{
	size_t width = strlen(column->heading);
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		char *text = cell_text(column, row);

		width = MAX(width, strlen(text));
		free(text);
	}
	return (int)width;
}

void table_print(FILE *out, const struct column *columns, const json_t *rows)
{
	size_t count = 0;
	const json_t *row;
	size_t i;

	while (columns[count].heading != NULL)
		count++;

	int *widths = NEW_ARRAY(int, count);

	for (i = 0; i < count; i++)
		widths[i] = column_width(&columns[i], rows);
	print_row(out, columns, widths, NULL);
	json_array_foreach(rows, i, row)
		print_row(out, columns, widths, row);
	free(widths);
}

void table_print_fields(FILE *out, const struct column *columns, const json_t *row)
{
	for (; columns->heading != NULL; columns++) {
		char *text = cell_text(columns, row);
		int width = fprintf(out, GAP "%s: ", columns->heading);

		fprintf(out, "%*s%s\n", MAX(FIELD_COLUMN - width, 0), "", text);
		free(text);
	}
}
