/*
 * ofi_rxm knows only socket addresses, so a node's name is hashed into a unique local IPv6 address.
 * It never meets the host's IP stack, and its port is one of weft's own.
 */
#pragma once

#include "fabric/fabric.h"

struct sockaddr_in6 address_of(const char *node, uint16_t port);
bool address_valid(const void *address, size_t length);
bool address_names(const struct sockaddr_in6 *address, const char *node);

/* The node that has this address, or NULL. Valid until the next call. */
const char *address_resolve(struct fabric *fabric, const struct sockaddr_in6 *address);
/* As fi_getname() answers. */
int address_copy_out(const struct sockaddr_in6 *address, void *buffer, size_t *length);
/* Replaces the source or the destination of an fi_info. */
void address_store(void **field, size_t *length, struct sockaddr_in6 address);
