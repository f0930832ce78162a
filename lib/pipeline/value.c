/* The types of a pipeline's values. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/compare.h"
#include "pipeline/keys.h"

#define LIST_SEPARATORS ", \t"

bool error_unknown(struct error *error, const char *what, const char *typed,
		   const char *const *words, size_t count)
{
	const char *nearest = text_nearest(typed, words, count);
	char list[512] = "";

	if (nearest != NULL)
		return error_set(error, "unknown %s \"%s\"; did you mean \"%s\"?", what, typed,
				 nearest);
	for (size_t i = 0, at = 0; i < count && at < sizeof(list); i++)
		at += (size_t)snprintf(list + at, sizeof(list) - at, "%s%s", i > 0 ? ", " : "",
				       words[i]);
	return error_set(error, "unknown %s \"%s\" (known: %s)", what, typed, list);
}

static void release_text(void *field)
{
	free(*(char **)field);
	*(char **)field = NULL;
}

static bool parse_text(const struct value *value, void *field, struct error *error UNUSED)
{
	*(char **)field = string_copy(value->text);
	return true;
}

static bool parse_name(const struct value *value, void *field, struct error *error)
{
	return text_check_node_name(value->text, error) && parse_text(value, field, error);
}

static bool parse_path(const struct value *value, void *field, struct error *error)
{
	if (value->text[0] == '~' || value->text[0] == '$')
		return error_set(error, "\"%s\": '%c' is not expanded here; write the whole path",
				 value->text, value->text[0]);
	if (value->text[0] == '/')
		return parse_text(value, field, error);
	*(char **)field = string_format("%s/%s", value->folder, value->text);
	return true;
}

static bool parse_bounded_count(const struct value *value, void *field, struct error *error)
{
	return parse_count(value->text, value->key->low, value->key->high, field, error);
}

static bool parse_bounded_size(const struct value *value, void *field, struct error *error)
{
	const struct key *key = value->key;
	uint64_t *bytes = field;

	if (!parse_size(value->text, bytes, error))
		return false;
	if (*bytes < key->low || *bytes > key->high)
		return error_set(error, "\"%s\" is not from %s to %s", value->text,
				 format_size(key->low).text, format_size(key->high).text);
	return true;
}

static bool find_word(const char *const *words, const char *text, unsigned int *index,
		      struct error *error)
{
	unsigned int count = 0;

	for (; words[count] != NULL; count++) {
		if (strcasecmp(words[count], text) == 0) {
			*index = count;
			return true;
		}
	}
	return error_unknown(error, "value", text, words, count);
}

static bool parse_choice(const struct value *value, void *field, struct error *error)
{
	return find_word(value->key->words, value->text, field, error);
}

static bool parse_switch(const struct value *value, void *field, struct error *error)
{
	static const char *const words[] = {"no",   "yes", "off", "on", "false",
					    "true", "0",   "1",	  NULL};
	unsigned int index = 0;
	bool found = find_word(words, value->text, &index, error);

	*(bool *)field = index % 2 == 1;
	return found;
}

static bool parse_mode(const struct value *value, void *field, struct error *error)
{
	const long all_permissions = 0777;
	char *end;
	long mode = strtol(value->text, &end, 8);

	if (*end != '\0' || mode < 0 || mode > all_permissions)
		return error_set(error, "\"%s\" is not an octal mode up to 0777, such as 0640",
				 value->text);
	*(int *)field = (int)mode;
	return true;
}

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

static void release_words(void *field)
{
	word_list_release(field);
}

static bool parse_words(const struct value *value, void *field, struct error *error)
{
	struct word_list *list = field;
	char *copy = string_copy(value->text);
	char *rest = copy;

	for (char *word; (word = strtok_r(rest, LIST_SEPARATORS, &rest)) != NULL;)
		word_list_add(list, word);
	free(copy);
	return list->count > 0 || error_set(error, "\"%s\" names nothing", value->text);
}

/* Calls `parse` with each word of a list, and the same field. */
static bool parse_each(const struct value *value, void *field, struct error *error,
		       bool (*parse)(const struct value *, void *, struct error *))
{
	struct word_list list = {0};
	bool ok = parse_words(value, &list, error);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = parse(&(struct value){.key = value->key, .text = list.words[i]}, field, error);
	release_words(&list);
	return ok;
}

static bool add_choice(const struct value *value, void *field, struct error *error)
{
	unsigned int index = 0;
	bool found = parse_choice(value, &index, error);

	*(unsigned int *)field |= 1U << index;
	return found;
}

static bool parse_choices(const struct value *value, void *field, struct error *error)
{
	*(unsigned int *)field = 0;
	return parse_each(value, field, error, add_choice);
}

static bool add_cpus(const struct value *value, void *field, struct error *error)
{
	const char *dash = strchr(value->text, '-');
	char *start = string_format("%.*s", (int)strcspn(value->text, "-"), value->text);
	uint64_t first = 0;
	uint64_t last = 0;
	bool ok =
		parse_count(start, 0, CPU_SETSIZE - 1, &first, error) &&
		parse_count(dash != NULL ? dash + 1 : start, first, CPU_SETSIZE - 1, &last, error);

	free(start);
	for (uint64_t cpu = first; ok && cpu <= last; cpu++)
		CPU_SET(cpu, (cpu_set_t *)field);
	return ok || error_set(error, "\"%s\" is not a CPU or a range of them, such as 2 or 2-5",
			       value->text);
}

static bool parse_cpus(const struct value *value, void *field, struct error *error)
{
	CPU_ZERO((cpu_set_t *)field);
	return parse_each(value, field, error, add_cpus);
}

/* Reads an address up to `separator`, and the number after it, which is 0 if there is none. */
static bool split_address(const char *text, char separator, uint64_t high, in_addr_t *address,
			  uint64_t *number)
{
	const char *end = strchrnul(text, separator);
	char *host = string_format("%.*s", (int)(end - text), text);
	bool ok = inet_pton(AF_INET, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host,
			    address) == 1;
	struct error unused;

	free(host);
	*number = 0;
	return ok && (*end == '\0' || parse_count(end + 1, 1, high, number, &unused));
}

static bool is_unicast(in_addr_t address)
{
	return address != INADDR_ANY && ntohl(address) < INADDR_UNSPEC_GROUP;
}

static bool parse_address(const struct value *value, void *field, struct error *error)
{
	if (inet_pton(AF_INET, value->text, field) != 1 || !is_unicast(*(in_addr_t *)field))
		return error_set(error, "\"%s\" is not a host's IPv4 address, such as 10.0.0.1",
				 value->text);
	return true;
}

static bool parse_listener(const struct value *value, void *field, struct error *error)
{
	*(in_addr_t *)field = INADDR_ANY;
	return strcmp(value->text, "0.0.0.0") == 0 || parse_address(value, field, error);
}

static bool parse_subnet(const struct value *value, void *field, struct error *error)
{
	struct subnet_address *subnet = field;
	uint64_t length;

	if (!split_address(value->text, '/', 32, &subnet->address, &length) || length == 0 ||
	    !is_unicast(subnet->address))
		return error_set(error,
				 "\"%s\" is not a host's IPv4 address and prefix length, such as "
				 "10.0.0.101/24",
				 value->text);
	subnet->prefix_length = (uint8_t)length;

	uint32_t host_mask = (uint32_t)((UINT64_C(1) << (32 - length)) - 1);
	uint32_t host = ntohl(subnet->address) & host_mask;

	/* A /31 has neither a network nor a broadcast address (RFC 3021). */
	if (length < 31 && (host == 0 || host == host_mask))
		return error_set(error, "\"%s\" names a whole subnet, not one host in it",
				 value->text);
	return true;
}

static bool read_socket(const char *text, struct socket_address *socket)
{
	uint64_t port;
	bool ok = split_address(text, ':', UINT16_MAX, &socket->address, &port);

	socket->port = (uint16_t)port;
	return ok && is_unicast(socket->address);
}

bool socket_address_parse(const char *text, struct socket_address *socket, struct error *error)
{
	if (!read_socket(text, socket) || socket->port == 0)
		return error_set(error,
				 "\"%s\" is not a host's IPv4 address and a port, such as "
				 "127.0.0.1:22",
				 text);
	return true;
}

static bool parse_socket(const struct value *value, void *field, struct error *error)
{
	return socket_address_parse(value->text, field, error);
}

static bool parse_multicast(const struct value *value, void *field, struct error *error)
{
	struct socket_address *group = field;
	uint64_t port = 0;

	if (!split_address(value->text, ':', UINT16_MAX, &group->address, &port) || port == 0 ||
	    !IN_MULTICAST(ntohl(group->address)))
		return error_set(
			error, "\"%s\" is not a multicast group and a port, such as 239.1.2.3:5000",
			value->text);
	group->port = (uint16_t)port;
	return true;
}

static bool parse_loopback(const struct value *value, void *field, struct error *error)
{
	struct socket_address *socket = field;

	if (!parse_socket(value, field, error))
		return false;
	if (ntohl(socket->address) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET)
		return error_set(
			error, "\"%s\" would let other hosts in without the key; use 127.0.0.1:%u",
			value->text, socket->port);
	return true;
}

static void release_peers(void *field)
{
	struct address_list *list = field;

	free(list->addresses);
	*list = (struct address_list){0};
}

static bool add_peer(const struct value *value, void *field, struct error *error)
{
	struct address_list *list = field;

	if (list->count == PIPELINE_PEERS_MAX)
		return error_set(error, "more than %d; a few are enough to learn the rest from",
				 PIPELINE_PEERS_MAX);
	if (!read_socket(value->text, &list->addresses[list->count++]))
		return error_set(error,
				 "\"%s\" is not a host's IPv4 address, such as 10.0.0.1 or "
				 "10.0.0.1:7471",
				 value->text);
	return true;
}

static bool parse_peers(const struct value *value, void *field, struct error *error)
{
	*(struct address_list *)field = (struct address_list){
		.addresses = NEW_ARRAY(struct socket_address, PIPELINE_PEERS_MAX)};
	return parse_each(value, field, error, add_peer);
}

static bool texts_equal(const char *one, const char *other)
{
	return one == NULL || other == NULL ? one == other : strcmp(one, other) == 0;
}

static bool words_equal(const struct word_list *one, const struct word_list *other)
{
	bool equal = one->count == other->count;

	for (size_t i = 0; equal && i < one->count; i++)
		equal = strcasecmp(one->words[i], other->words[i]) == 0;
	return equal;
}

static bool peers_equal(const struct address_list *one, const struct address_list *other)
{
	bool equal = one->count == other->count;

	for (size_t i = 0; equal && i < one->count; i++)
		equal = one->addresses[i].address == other->addresses[i].address &&
			one->addresses[i].port == other->addresses[i].port;
	return equal;
}

/* How a value is released tells how it is kept. Sections start zeroed, padding too. */
bool value_equal(const struct key *key, const void *one, const void *other)
{
	if (key->type->release == release_text)
		return texts_equal(*(char *const *)one, *(char *const *)other);
	if (key->type->release == release_words)
		return words_equal(one, other);
	if (key->type->release == release_peers)
		return peers_equal(one, other);
	return memcmp(one, other, key->size) == 0;
}

const struct value_type value_group = {"GROUP", parse_text, release_text};
const struct value_type value_text = {"DEVICE", parse_text, release_text};
const struct value_type value_name = {"NAME", parse_name, release_text};
const struct value_type value_path = {"PATH", parse_path, release_text};
const struct value_type value_count = {"N", parse_bounded_count, NULL};
const struct value_type value_size = {"SIZE", parse_bounded_size, NULL};
const struct value_type value_choice = {"WORD", parse_choice, NULL};
const struct value_type value_choices = {"WORD,...", parse_choices, NULL};
const struct value_type value_switch = {"yes or no", parse_switch, NULL};
const struct value_type value_mode = {"MODE", parse_mode, NULL};
const struct value_type value_words = {"NAME,...", parse_words, release_words};
const struct value_type value_cpus = {"CPUS", parse_cpus, NULL};
const struct value_type value_address = {"ADDRESS", parse_address, NULL};
const struct value_type value_listener = {"ADDRESS", parse_listener, NULL};
const struct value_type value_subnet = {"ADDRESS/LENGTH", parse_subnet, NULL};
const struct value_type value_socket = {"ADDRESS:PORT", parse_socket, NULL};
const struct value_type value_loopback = {"ADDRESS:PORT", parse_loopback, NULL};
const struct value_type value_multicast = {"ADDRESS:PORT", parse_multicast, NULL};
const struct value_type value_port = {"NAME", parse_text, release_text};
const struct value_type value_peers = {"ADDRESS,...", parse_peers, release_peers};
