/* The types of a pipeline's values that hold IPv4 addresses. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/keys.h"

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

struct socket_text socket_text(const struct socket_address *socket)
{
	struct socket_text result;
	const struct address_text host = address_text(socket->address);

	if (socket->port == 0)
		snprintf(result.text, sizeof(result.text), "%s", host.text);
	else
		snprintf(result.text, sizeof(result.text), "%s:%u", host.text, socket->port);
	return result;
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
	if (!address_is_loopback(socket->address))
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
	return value_parse_each(value, field, error, add_peer);
}

static bool peers_equal(const void *field, const void *other_field)
{
	const struct address_list *one = field;
	const struct address_list *other = other_field;
	bool equal = one->count == other->count;

	for (size_t i = 0; equal && i < one->count; i++)
		equal = one->addresses[i].address == other->addresses[i].address &&
			one->addresses[i].port == other->addresses[i].port;
	return equal;
}

const struct value_type value_address = {"ADDRESS", .parse = parse_address};
const struct value_type value_listener = {"ADDRESS", .parse = parse_listener};
const struct value_type value_subnet = {"ADDRESS/LENGTH", .parse = parse_subnet};
const struct value_type value_socket = {"ADDRESS:PORT", .parse = parse_socket};
const struct value_type value_loopback = {"ADDRESS:PORT", .parse = parse_loopback};
const struct value_type value_multicast = {"ADDRESS:PORT", .parse = parse_multicast};
const struct value_type value_peers = {"ADDRESS,...", parse_peers, release_peers, peers_equal};
