/*
 * The M-ary tree, as positions in preorder: a subtree is a run of seats that begins with its head.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The size of the next subtree, when `left` seats are still to be shared among `parts` of them. */
static inline size_t shape_part(size_t left, size_t parts)
{
	return (left + parts - 1) / parts;
}

/* Says for each seat of a tree whether it has children. Returns how many have. */
size_t shape_find_parents(bool *is_parent, size_t count, unsigned int fanout);
