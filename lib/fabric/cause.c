#include "fabric/cause.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <stdio.h>

static const char *sentence(int cause)
{
	switch (cause) {
	case EACCES:
		return "the peer has no region with that key, range and right";
	case ECANCELED:
		return "this program cancelled it, or shut the endpoint down";
	case ECONNREFUSED:
		return "nobody listens on that port, or the listener rejected the connection";
	case ECONNRESET:
		return "the peer program or its node is gone";
	case EHOSTUNREACH:
		return "no node of the cluster has that address, or it did not answer";
	case EMSGSIZE:
		return "the message was longer than the receive";
	case ENOTCONN:
		return "this machine's weftd has stopped";
	case EPIPE:
		return "the peer closed the connection";
	case EPROTO:
		return "the peer doesn't speak this version of the provider's protocol";
	default:
		return fi_strerror(cause);
	}
}

const char *cause_text(int cause, char *buffer, size_t room)
{
	if (buffer == NULL || room == 0)
		return sentence(cause);
	snprintf(buffer, room, "%s", sentence(cause));
	return buffer;
}
