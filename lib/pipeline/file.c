/*
 * Reads a pipeline file. inih tells sections from keys. It is fed one line at a time from here,
 * because on its own it would take an indented line for a continuation, cut a long one in two, and
 * say nothing of a section that has no keys.
 */
#include <ini.h>
#include <libgen.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/text_file.h"
#include "pipeline/keys.h"

#define FILE_MAX (1 << 20)
#define LINE_MAX_LENGTH 8000
#define HEADER_MAX_LENGTH 49 /* inih cuts a longer one short */
#define BLANKS " \t"

struct parser {
	struct pipeline *pipeline;
	const char *folder;
	const char *rest; /* of the file */
	unsigned int line;
	bool header_pending; /* inih has read a header, and not told us yet */
	bool key_pending;    /* likewise for any other line that isn't blank */
	struct section *section;
	struct error *error;
	bool failed;
};

static bool is_comment_or_end(const char *text)
{
	return strchr("#;", text[strspn(text, BLANKS)]) != NULL;
}

static bool check_header(const char *line, struct error *error)
{
	const char *end = strchr(line, ']');

	if (end == NULL)
		return error_set(error, "the section's name lacks its ']'");
	if (end - line - 1 > HEADER_MAX_LENGTH)
		return error_set(error, "a section's name has at most %d characters",
				 HEADER_MAX_LENGTH);
	if (!is_comment_or_end(end + 1))
		return error_set(error, "text after ']' belongs on a line of its own");
	return true;
}

static bool copy_line(struct parser *parser, char *line, size_t size)
{
	const char *start = parser->rest + strspn(parser->rest, BLANKS);
	size_t length = strcspn(start, "\n");

	parser->line++;
	parser->rest = start + length;
	parser->rest += *parser->rest == '\n';
	if (is_comment_or_end(start))
		length = 0;
	if (length > LINE_MAX_LENGTH || length >= size)
		return error_set(parser->error, "the line is longer than %d bytes",
				 LINE_MAX_LENGTH);
	memcpy(line, start, length);
	line[length] = '\0';
	parser->header_pending = line[0] == '[';
	parser->key_pending = length > 0 && !parser->header_pending;
	return !parser->header_pending || check_header(line, parser->error);
}

static char *next_line(char *line, int size, void *context)
{
	struct parser *parser = context;

	/* An empty key makes inih call the handler with the new section. */
	if (parser->header_pending)
		return memcpy(line, "=", sizeof("="));
	if (parser->key_pending) {
		error_set(parser->error, "expected \"key = value\" or \"[section]\"");
		parser->failed = true;
	}
	if (parser->failed || *parser->rest == '\0')
		return NULL;
	parser->failed = !copy_line(parser, line, (size_t)size);
	return parser->failed ? NULL : line;
}

static const struct section_kind *find_kind(const char *word, struct error *error)
{
	const char *names[SECTION_KINDS];

	for (size_t i = 0; i < SECTION_KINDS; i++) {
		names[i] = section_kinds[i].name;
		if (strcasecmp(names[i], word) == 0)
			return &section_kinds[i];
	}
	error_unknown(error, "section", word, names, SECTION_KINDS);
	return NULL;
}

static bool open_section(struct parser *parser, const struct section_kind *kind, const char *name)
{
	struct error *error = parser->error;

	if (kind->label == NULL && name[0] != '\0')
		return error_set(error, "[%s] takes no name", kind->name);
	if (kind->label != NULL && name[0] == '\0')
		return error_set(error, "[%s] needs a name: [%s %s]", kind->name, kind->name,
				 kind->label);
	parser->section = section_find(parser->pipeline, kind, name);
	if (parser->section == NULL && kind->names != NULL)
		return error_unknown(error, kind->name, name, kind->names, kind->most);
	if (parser->section == NULL && text_check_node_name(name, error))
		parser->section = section_add(parser->pipeline, kind, name, error);
	if (parser->section == NULL)
		return false;
	if (parser->section->line != 0)
		return error_set(error, "this section is on line %u already",
				 parser->section->line);
	parser->section->line = parser->line;
	return true;
}

static bool read_header(struct parser *parser, const char *header)
{
	char *copy = string_copy(header);
	char *rest = copy;
	const char *word = strtok_r(rest, BLANKS, &rest);
	const char *name = strtok_r(rest, BLANKS "\"", &rest);
	const struct section_kind *kind = find_kind(word ? word : "", parser->error);
	bool ok = kind != NULL && open_section(parser, kind, name ? name : "");

	if (ok && rest[strspn(rest, BLANKS)] != '\0')
		ok = error_set(parser->error, "a section's name is one word");
	free(copy);
	return ok;
}

/* Takes off quotes and a comment, in place. */
static bool trim_value(char *text, struct error *error)
{
	static const char *const typographic[] = {"\u00a0", "\u2018", "\u201c", "\u201e"};
	char *end = text;

	if (text[0] == '"' || text[0] == '\'') {
		end = strchr(text + 1, text[0]);
		if (end == NULL || !is_comment_or_end(end + 1))
			return error_set(error, "a quoted value must end with its closing quote");
		*end = '\0';
		memmove(text, text + 1, (size_t)(end - text));
		return true;
	}
	while (!is_comment_or_end(end)) {
		end += strspn(end, BLANKS);
		end += strcspn(end, BLANKS);
	}
	*end = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(typographic); i++)
		if (strstr(text, typographic[i]) != NULL)
			return error_set(error, "the value has a curly quote or a no-break space; "
						"retype it, or put it in plain quotes");
	return true;
}

static bool refuse_key(const struct section_kind *kind, const char *name, struct error *error)
{
	const char *names[SECTION_KEYS_MAX];

	for (const struct section_kind *other = section_kinds;
	     other < section_kinds + SECTION_KINDS; other++)
		if (section_key(other, name) != NULL)
			return error_set(error, "the key \"%s\" belongs under [%s%s%s]", name,
					 other->name, other->label ? " " : "",
					 other->label ? other->label : "");
	if (kind == NULL)
		return error_set(error, "\"%s\" comes before any section, such as [node]", name);
	for (size_t i = 0; i < kind->key_count; i++)
		names[i] = kind->keys[i].name;
	return error_unknown(error, "key", name, names, kind->key_count);
}

static bool read_key(struct parser *parser, const char *name, const char *typed)
{
	struct section *section = parser->section;
	const struct section_kind *kind = section != NULL ? section->kind : NULL;
	const struct key *key = kind != NULL ? section_key(kind, name) : NULL;
	struct error *error = parser->error;

	if (key == NULL)
		return refuse_key(kind, name, error);
	if (section_has(section, name))
		return error_set(error, "\"%s\" is on line %u already", key->name,
				 section->key_lines[key - kind->keys]);

	char *text = string_copy(typed);
	bool ok = trim_value(text, error) &&
		  section_set(section, &(struct value){key, text, parser->folder}, parser->line,
			      error);

	free(text);
	/* Here, so that a newer file is refused for its version and not for its new keys. */
	if (ok && parser->pipeline->node.version > PIPELINE_VERSION)
		ok = error_set(error, "this weftd reads version %d of the format; upgrade it",
			       PIPELINE_VERSION);
	return ok || error_prefix(error, "%s", key->name);
}

static int handle(void *context, const char *header, const char *name, const char *value)
{
	struct parser *parser = context;

	parser->failed = parser->header_pending ? !read_header(parser, header)
						: !read_key(parser, name, value);
	parser->header_pending = false;
	parser->key_pending = false;
	return !parser->failed;
}

static char *folder_of(const char *path)
{
	char *copy = string_copy(path);
	char *folder = realpath(dirname(copy), NULL);

	free(copy);
	return folder;
}

static bool parse(struct parser *parser, const char *path)
{
	if (parser->folder == NULL)
		return error_errno(parser->error, "%s", path);
	if (strlen(parser->rest) > FILE_MAX)
		return error_set(parser->error, "%s: a pipeline file has at most 1 MiB", path);
	ini_max_line = LINE_MAX_LENGTH + 3;
	ini_allow_inline_comments = false; /* it would find them inside quotes */
	ini_parse_stream(next_line, parser, handle, parser);
	return !parser->failed || error_prefix(parser->error, "%s:%u", path, parser->line);
}

bool pipeline_read_file(struct pipeline *pipeline, const char *path, struct error *error)
{
	char *text = text_file_read(path, error);

	pipeline->path = string_copy(path);
	if (text == NULL)
		return false;

	char *folder = folder_of(path);
	bool ok = parse(
		&(struct parser){
			.pipeline = pipeline, .folder = folder, .rest = text, .error = error},
		path);

	free(folder);
	free(text);
	return ok;
}
