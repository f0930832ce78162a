/* A growing list of texts. */
#pragma once

#include <stddef.h>

/* Ready for use when zeroed. */
struct word_list {
	char **words;
	size_t count;
	size_t capacity;
};

/* Adds a copy of the word. */
void word_list_add(struct word_list *list, const char *word);
void word_list_release(struct word_list *list);
