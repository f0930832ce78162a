/* Text for users, and text that came from them or from the network. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Valid UTF-8 without control characters, with \xNN for every other byte. free() it. */
char *text_escape(const char *text);

/* The word that `typed` is most likely a slip for, or NULL if none is close. */
const char *text_nearest(const char *typed, const char *const *words, size_t count);

/* A node's name is 1 to 63 letters, digits, '-', '_' and '.', and starts with a letter or digit. */
bool text_check_node_name(const char *name, struct error *error);

/* Returned by value, so that `address_text(a).text` can stand in an argument list. */
struct address_text {
	char text[sizeof("255.255.255.255")];
};

/* Of an IPv4 address in network order. */
struct address_text address_text(uint32_t address);

/* The ending of a noun that is counted. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
