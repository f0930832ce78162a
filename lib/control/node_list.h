/*
 * A set of node names, in the order that they were first given: "gpu[01-64],n2", "r[1-2]n[1,5-8]",
 * or "@FILE". A file has such lists on any number of lines, and may be an MPI host file.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Ready for use when zeroed. */
struct node_list {
	const char **names;
	size_t count;
	size_t capacity;
	struct node_list_entry *index;
};

/* Fails for a text that names no node. */
bool node_list_add(struct node_list *list, const char *text, struct error *error);
bool node_list_add_name(struct node_list *list, const char *name, struct error *error);
bool node_list_has(const struct node_list *list, const char *name);
void node_list_release(struct node_list *list);

void node_list_write(const struct node_list *list, struct writer *writer);
/* Marks the reader as failed if it is no list of names. */
void node_list_read(struct node_list *list, struct reader *reader);
