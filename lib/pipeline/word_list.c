#include "pipeline/word_list.h"

#include "base/memory.h"

void word_list_add(struct word_list *list, const char *word)
{
	RESERVE(list->words, list->capacity, list->count + 1);
	list->words[list->count++] = string_copy(word);
}

void word_list_release(struct word_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->words[i]);
	free(list->words);
	*list = (struct word_list){0};
}
