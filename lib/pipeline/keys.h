/* The sections and keys of a pipeline, declared once in keys.c. For this layer and the manual. */
#pragma once

#include <stdio.h>

#include "pipeline/pipeline.h"

struct key;

/* What is typed, and the folder that a relative path starts from. */
struct value {
	const struct key *key;
	const char *text;
	const char *folder;
};

struct value_type {
	const char *form; /* for help */
	bool (*parse)(const struct value *value, void *field, struct error *error);
	void (*release)(void *field); /* optional; leaves the field empty */
	bool (*equal)(const void *field,
		      const void *other_field); /* NULL: their bytes are compared */
};

struct key {
	const char *name;
	const struct value_type *type;
	size_t offset; /* in its section */
	size_t size;
	const char *help;
	const char *flag;
	const char *initial; /* parsed when a section is made */
	bool required;
	bool live;    /* a reload can change it */
	uint64_t low; /* of a count or size */
	uint64_t high;
	const char *const *words; /* of a choice, up to a NULL */
};

struct section_kind {
	const char *name;
	const char *label; /* what stands for its name in help; NULL if it has none */
	const struct key *keys;
	size_t key_count;
	size_t size;
	size_t offset; /* in the pipeline: of the sections themselves, or of a pointer to them */
	size_t count_offset;	  /* 0 if they are always there */
	size_t most;		  /* how many there may be */
	const char *const *names; /* of those that are always there */
	bool live;		  /* a reload can add, change and remove them */
};

enum {
	SECTION_NODE,
	SECTION_PORT,
	SECTION_INBOX,
	SECTION_POOL,
	SECTION_LCORE,
	SECTION_IWARP,
	SECTION_SERVICE,
	SECTION_TUNNEL,
	SECTION_TREE,
	SECTION_METRICS,
	SECTION_KINDS,
};

extern const struct section_kind section_kinds[SECTION_KINDS];

extern const struct value_type value_device, value_group, value_name, value_port, value_path,
	value_count, value_size, value_choice, value_choices, value_switch, value_mode, value_words,
	value_cpus;
extern const struct value_type value_address, value_listener, value_subnet, value_socket,
	value_loopback, value_multicast, value_peers;

/* Calls `parse` with each word of a list, and the same field. */
bool value_parse_each(const struct value *value, void *field, struct error *error,
		      bool (*parse)(const struct value *, void *, struct error *));
/* Checks the [lcore] sections, or makes lcores without any. */
bool lcores_plan(struct pipeline *pipeline, struct error *error);
/* Finds a port by its name, with an error that offers a near one. */
bool port_lookup(const struct pipeline *pipeline, const char *name, size_t *index,
		 struct error *error);
bool tree_finish(const struct pipeline *pipeline, struct pipeline_tree *tree, struct error *error);

size_t section_count(const struct pipeline *pipeline, const struct section_kind *kind);
struct section *section_at(const struct pipeline *pipeline, const struct section_kind *kind,
			   size_t index);
struct section *section_find(const struct pipeline *pipeline, const struct section_kind *kind,
			     const char *name);
/* Earlier sections of the kind may move. */
struct section *section_add(struct pipeline *pipeline, const struct section_kind *kind,
			    const char *name, struct error *error);
const struct key *section_key(const struct section_kind *kind, const char *name);
bool section_has(const struct section *section, const char *key);
/* `line` is 0 for a flag. */
bool section_set(struct section *section, const struct value *value, unsigned int line,
		 struct error *error);

/* Its meaning, words and default, with code between backquotes. */
void key_print_help(FILE *out, const struct key *key);

/* Says that `typed` is no known `what`, and suggests the nearest word or else lists them. */
bool error_unknown(struct error *error, const char *what, const char *typed,
		   const char *const *words, size_t count);
