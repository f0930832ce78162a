#include "fabric/address.h"

#include <string.h>
#include <xxhash.h>

#define UNIQUE_LOCAL_PREFIX 0xfd /* RFC 4193 */

struct sockaddr_in6 address_of(const char *node, uint16_t port)
{
	struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
	XXH128_canonical_t digest;

	XXH128_canonicalFromHash(&digest, XXH3_128bits(node, strlen(node)));
	memcpy(&address.sin6_addr, &digest, sizeof(digest));
	address.sin6_addr.s6_addr[0] = UNIQUE_LOCAL_PREFIX;
	return address;
}

bool address_valid(const void *address, size_t length)
{
	struct sockaddr_in6 given;

	if (address == NULL || length < sizeof(given))
		return false;
	memcpy(&given, address, sizeof(given));
	return given.sin6_family == AF_INET6 && given.sin6_addr.s6_addr[0] == UNIQUE_LOCAL_PREFIX;
}

bool address_names(const struct sockaddr_in6 *address, const char *node)
{
	struct sockaddr_in6 own = address_of(node, 0);

	return IN6_ARE_ADDR_EQUAL(&own.sin6_addr, &address->sin6_addr);
}

static const char *find_node(const struct fabric *fabric, const struct sockaddr_in6 *address)
{
	for (size_t i = 0; i < fabric->node_count; i++)
		if (address_names(address, fabric->nodes[i]))
			return fabric->nodes[i];
	return NULL;
}

static void list_nodes(struct fabric *fabric)
{
	size_t capacity = fabric->node_count;
	int count;

	while ((count = weft_nodes(fabric->weft, fabric->nodes, capacity)) > (int)capacity)
		RESERVE(fabric->nodes, capacity, count);
	fabric->node_count = MAX(count, 0);
}

const char *address_resolve(struct fabric *fabric, const struct sockaddr_in6 *address)
{
	const char *node = find_node(fabric, address);

	if (node != NULL)
		return node;
	list_nodes(fabric);
	return find_node(fabric, address);
}

int address_copy_out(const struct sockaddr_in6 *address, void *buffer, size_t *length)
{
	size_t room = *length;

	*length = sizeof(*address);
	if (room > 0)
		memcpy(buffer, address, MIN(room, sizeof(*address)));
	return room < sizeof(*address) ? -FI_ETOOSMALL : 0;
}

void address_store(void **field, size_t *length, struct sockaddr_in6 address)
{
	free(*field);
	*field = memory_copy(&address, sizeof(address));
	*length = sizeof(address);
}
