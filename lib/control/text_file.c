#include "control/text_file.h"

#include <stdio.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/units.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void text_file_tidy(char *text)
{
	char *end = text;

	for (const char *at = text; *at != '\0'; at++) {
		bool starts_line =
			end == text || end[-1] == '\n'; /* as in files that were joined */

		if (starts_line && strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
			at += strlen(BYTE_ORDER_MARK) - 1;
		else if (*at != '\r')
			*end++ = *at;
		else if (at[1] != '\n')
			*end++ = '\n';
	}
	*end = '\0';
}

static bool read_all(FILE *file, const char *path, struct writer *text, struct error *error)
{
	char piece[BUFSIZ];
	size_t length;

	while ((length = fread(piece, 1, sizeof(piece), file)) > 0) {
		if (memchr(piece, '\0', length) != NULL)
			return error_set(error, "%s is UTF-16 or not text; save it as UTF-8", path);
		write_bytes(text, piece, length);
		if (text->length > TEXT_FILE_MAX)
			return error_set(error, "%s is larger than %s", path,
					 format_size(TEXT_FILE_MAX).text);
	}
	write_u8(text, '\0');
	return !ferror(file) || error_errno(error, "cannot read %s", path);
}

char *text_file_read(const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");
	struct writer text = {0};

	if (file == NULL) {
		error_errno(error, "cannot read %s", path);
		return NULL;
	}

	bool ok = read_all(file, path, &text, error);

	fclose(file);
	if (!ok) {
		free(text.data);
		return NULL;
	}
	text_file_tidy((char *)text.data);
	return (char *)text.data;
}
