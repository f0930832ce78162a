#include "node/roster_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define HEADER "weft nodes 1\n"
#define WITH_INBOX " inbox\n"
#define WITHOUT_INBOX " no-inbox\n"
#define LINE_SIZE (NODE_NAME_SIZE + sizeof(WITHOUT_INBOX))

char *roster_file_path(const char *folder, const struct secret *key)
{
	struct secret mark = secret_derive(key, "weft roster name", "", 0);

	return string_format("%s/nodes-%02x%02x%02x%02x", folder, mark.bytes[0], mark.bytes[1],
			     mark.bytes[2], mark.bytes[3]);
}

static bool parse_line(const char *line, struct known_node *node)
{
	size_t length = strcspn(line, " ");
	struct error unused;

	if (length >= sizeof(node->name))
		return false;
	*node = (struct known_node){.has_inbox = strcmp(line + length, WITH_INBOX) == 0};
	memcpy(node->name, line, length);
	return (node->has_inbox || strcmp(line + length, WITHOUT_INBOX) == 0) &&
	       text_check_node_name(node->name, &unused);
}

static bool parse_file(FILE *file, struct known_node **nodes, size_t *count, struct error *error)
{
	char line[LINE_SIZE];
	size_t capacity = 0;

	if (fgets(line, sizeof(line), file) == NULL || strcmp(line, HEADER) != 0)
		return error_set(error, "it is damaged, or from a newer version of weft");
	while (fgets(line, sizeof(line), file) != NULL) {
		RESERVE(*nodes, capacity, *count + 1);
		if (!parse_line(line, &(*nodes)[*count]))
			return error_set(error, "line %zu is damaged", *count + 2);
		++*count;
	}
	return !ferror(file) || error_errno(error, "cannot read it");
}

bool roster_file_read(const char *path, struct known_node **nodes, size_t *count,
		      struct error *error)
{
	FILE *file = fopen(path, "re");

	*nodes = NULL;
	*count = 0;
	if (file == NULL)
		return errno == ENOENT || error_errno(error, "%s", path);

	struct error cause;
	bool ok = parse_file(file, nodes, count, &cause);

	fclose(file);
	return ok || error_set(error, "%s: %s; remove it to forget the nodes that are away", path,
			       cause.text);
}

char *roster_file_format(const struct known_node *nodes, size_t count)
{
	char *text = memory_raw(sizeof(HEADER) + count * LINE_SIZE);
	char *end = stpcpy(text, HEADER);

	for (size_t i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, nodes[i].name),
			     nodes[i].has_inbox ? WITH_INBOX : WITHOUT_INBOX);
	return text;
}

bool roster_file_write(const char *path, const char *text, bool sync, struct error *error)
{
	char *draft = string_format("%s.new", path);
	FILE *file = fopen(draft, "we");
	bool ok = file != NULL && fputs(text, file) != EOF && fflush(file) == 0 &&
		  (!sync || fsync(fileno(file)) == 0) && rename(draft, path) == 0;

	if (!ok) {
		error_errno(error, "cannot remember nodes in %s", path);
		unlink(draft);
	}
	if (file != NULL)
		fclose(file);
	free(draft);
	return ok;
}
