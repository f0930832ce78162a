#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/memory.h"

#define ESCAPE_LENGTH 4 /* \xNN */
#define WORD_MAX 64	/* longer words get no suggestion */

/* The length of the UTF-8 sequence at `text` (RFC 3629), or 0 if there is no valid one. */
static size_t decode_character(const uint8_t *text, uint32_t *character)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	*character = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	*character &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (text[i] & 0x3fU);
	}

	bool surrogate = *character >= 0xd800 && *character <= 0xdfff;

	return *character < least[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

/* C0, DEL and C1; line separators, and the marks that reorder what follows them; the BOM. */
static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069) || character == 0xfeff;
}

char *text_escape(const char *text)
{
	char *escaped = memory_raw(ESCAPE_LENGTH * strlen(text) + 1);
	char *end = escaped;

	for (const uint8_t *at = (const uint8_t *)text; *at != '\0';) {
		uint32_t character;
		size_t length = decode_character(at, &character);

		if (length > 0 && !is_control(character)) {
			end = mempcpy(end, at, length);
			at += length;
		} else {
			end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", *at++);
		}
	}
	*end = '\0';
	return escaped;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours that turn one word into the other. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}

			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

const char *text_nearest(const char *typed, const char *const *words, size_t count)
{
	size_t typed_length = strlen(typed);
	size_t best = MAX(1, (typed_length + 1) / 3) + 1; /* one slip in three letters is close */
	const char *nearest = NULL;

	for (size_t i = 0; i < count && typed_length <= WORD_MAX; i++) {
		size_t length = strlen(words[i]);

		if (length > WORD_MAX)
			continue;

		size_t distance = edit_distance(typed, typed_length, words[i], length);

		if (distance < best) {
			best = distance;
			nearest = words[i];
		}
	}
	return nearest;
}

bool text_check_node_name(const char *name, struct error *error)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789-_.";
	size_t length = strlen(name);

	if (length > 0 && length < NODE_NAME_SIZE && strspn(name, allowed) == length &&
	    isalnum((unsigned char)name[0]))
		return true;
	return error_set(error,
			 "\"%.100s\" is not a node name: use 1 to %d letters, digits, '-', '_' and "
			 "'.', starting with a letter or digit",
			 name, NODE_NAME_SIZE - 1);
}

struct address_text address_text(uint32_t address)
{
	struct address_text result;

	inet_ntop(AF_INET, &address, result.text, sizeof(result.text));
	return result;
}
