/* A pipeline's sections, reached through their table, and the flags that stand for keys. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "pipeline/keys.h"

#define SMALL_POOL_BYTES (16 << 20)
#define LARGE_POOL_BYTES (64 << 20)

static void *field_at(const void *base, size_t offset)
{
	return (char *)base + offset;
}

size_t section_count(const struct pipeline *pipeline, const struct section_kind *kind)
{
	return kind->count_offset == 0 ? kind->most
				       : *(size_t *)field_at(pipeline, kind->count_offset);
}

struct section *section_at(const struct pipeline *pipeline, const struct section_kind *kind,
			   size_t index)
{
	void *field = field_at(pipeline, kind->offset);

	return field_at(kind->count_offset == 0 ? field : *(void **)field, index * kind->size);
}

struct section *section_find(const struct pipeline *pipeline, const struct section_kind *kind,
			     const char *name)
{
	for (size_t i = 0; i < section_count(pipeline, kind); i++)
		if (strcasecmp(section_at(pipeline, kind, i)->name, name) == 0)
			return section_at(pipeline, kind, i);
	return NULL;
}

bool port_lookup(const struct pipeline *pipeline, const char *name, size_t *index,
		 struct error *error)
{
	const struct section *port = section_find(pipeline, &section_kinds[SECTION_PORT], name);
	const char *names[PORTS_MAX];

	if (port != NULL) {
		*index = CONTAINER_OF(port, struct pipeline_port, section) - pipeline->ports;
		return true;
	}
	for (size_t i = 0; i < pipeline->port_count; i++)
		names[i] = pipeline->ports[i].section.name;
	return error_unknown(error, "port", name, names, pipeline->port_count);
}

static void section_init(struct section *section, const struct section_kind *kind, const char *name)
{
	struct error unused;

	memset(section, 0, kind->size);
	section->kind = kind;
	for (size_t i = 0; name[i] != '\0' && i < sizeof(section->name) - 1; i++)
		section->name[i] = (char)tolower((unsigned char)name[i]);
	for (const struct key *key = kind->keys; key < kind->keys + kind->key_count; key++)
		if (key->initial != NULL)
			key->type->parse(&(struct value){.key = key, .text = key->initial},
					 field_at(section, key->offset), &unused);
}

struct section *section_add(struct pipeline *pipeline, const struct section_kind *kind,
			    const char *name, struct error *error)
{
	void **sections = field_at(pipeline, kind->offset);
	size_t *count = field_at(pipeline, kind->count_offset);
	size_t capacity = *count;

	if (*count == kind->most) {
		error_set(error, "a node has at most %zu %ss", kind->most, kind->name);
		return NULL;
	}
	*sections = memory_reserve(*sections, &capacity, ++*count, kind->size);

	struct section *section = section_at(pipeline, kind, *count - 1);

	section_init(section, kind, name);
	return section;
}

const struct key *section_key(const struct section_kind *kind, const char *name)
{
	for (size_t i = 0; i < kind->key_count; i++)
		if (strcasecmp(kind->keys[i].name, name) == 0)
			return &kind->keys[i];
	return NULL;
}

bool section_has(const struct section *section, const char *key)
{
	return section->given & 1U << (section_key(section->kind, key) - section->kind->keys);
}

bool section_set(struct section *section, const struct value *value, unsigned int line,
		 struct error *error)
{
	const struct key *key = value->key;
	size_t index = (size_t)(key - section->kind->keys);

	section->given |= 1U << index;
	section->key_lines[index] = line;
	if (value->text[0] == '\0')
		return error_set(error, "no value");
	if (key->type->release != NULL)
		key->type->release(field_at(section, key->offset));
	return key->type->parse(value, field_at(section, key->offset), error);
}

struct pipeline *pipeline_new(void)
{
	struct pipeline *pipeline = NEW(struct pipeline);

	for (const struct section_kind *kind = section_kinds; kind < section_kinds + SECTION_KINDS;
	     kind++)
		for (size_t i = 0; i < section_count(pipeline, kind); i++)
			section_init(section_at(pipeline, kind, i), kind,
				     kind->names != NULL ? kind->names[i] : "");
	pipeline->inbox.mode = -1;
	pipeline->pools[PIPELINE_POOL_SMALL].size = SMALL_POOL_BYTES;
	pipeline->pools[PIPELINE_POOL_LARGE].size = LARGE_POOL_BYTES;
	return pipeline;
}

static void section_release(struct section *section)
{
	const struct section_kind *kind = section->kind;

	for (const struct key *key = kind->keys; key < kind->keys + kind->key_count; key++)
		if (key->type->release != NULL)
			key->type->release(field_at(section, key->offset));
}

void pipeline_free(struct pipeline *pipeline)
{
	for (const struct section_kind *kind = section_kinds; kind < section_kinds + SECTION_KINDS;
	     kind++) {
		for (size_t i = 0; i < section_count(pipeline, kind); i++)
			section_release(section_at(pipeline, kind, i));
		if (kind->count_offset != 0)
			free(*(void **)field_at(pipeline, kind->offset));
	}
	free(pipeline->path);
	free(pipeline);
}

static const struct key *find_flag(const char *flag, const struct section_kind **kind)
{
	for (*kind = section_kinds; *kind < section_kinds + SECTION_KINDS; ++*kind)
		for (size_t i = 0; i < (*kind)->key_count; i++)
			if ((*kind)->keys[i].flag && strcmp((*kind)->keys[i].flag, flag) == 0)
				return &(*kind)->keys[i];
	return NULL;
}

/* A port from a flag is named after its device, without a virtual device's arguments. */
static struct section *add_flag_section(struct pipeline *pipeline, const struct section_kind *kind,
					const char *value, struct error *error)
{
	char name[NODE_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(value, ","), value);
	if (section_find(pipeline, kind, name) != NULL) {
		error_set(error, "there is a %s \"%s\" already", kind->name, name);
		return NULL;
	}
	return section_add(pipeline, kind, name, error);
}

bool pipeline_set_flag(struct pipeline *pipeline, const char *flag, const char *value,
		       struct error *error)
{
	const struct section_kind *kind;
	const struct key *key = find_flag(flag, &kind);

	if (key == NULL)
		return error_set(error, "unknown option --%s", flag);

	struct section *section = kind->label == NULL
					  ? section_at(pipeline, kind, 0)
					  : add_flag_section(pipeline, kind, value, error);
	char *folder = getcwd(NULL, 0);
	bool ok =
		section != NULL &&
		section_set(section, &(struct value){key, value, folder ? folder : "."}, 0, error);

	free(folder);
	return ok || error_prefix(error, "--%s", flag);
}

bool pipeline_blame(const struct pipeline *pipeline, const struct section *section, const char *key,
		    struct error *error)
{
	const struct section_kind *kind = section->kind;
	unsigned int line = section->line;

	if (key != NULL && section_has(section, key)) {
		const struct key *given = section_key(kind, key);

		line = section->key_lines[given - kind->keys];
		if (line == 0 && given->flag != NULL)
			return error_prefix(error, "--%s", given->flag);
	}
	if (kind->label != NULL)
		error_prefix(error, "%s \"%s\"", kind->name, section->name);
	return line == 0 ? false : error_prefix(error, "%s:%u", pipeline->path, line);
}
