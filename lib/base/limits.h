/* Limits that several layers share. doc/limits.md states them for users. */
#pragma once

#define NODE_NAME_SIZE 64 /* with the NUL: a DNS label has at most 63 characters */
#define NODES_MAX 8192
#define PORTS_MAX 128 /* the lab runs InfiniBand switches as nodes, and those of NDR have 65 */
#define PATHS_MAX 16  /* of one association */
#define LCORES_MAX 32
#define LEAST_MTU 576 /* what every IPv4 host must take */

/*
 * What ports on Linux interfaces ask for; Linux doubles it. A receiver on a busy host may wait 10
 * ms for a core, in which 10 Gbit/s brings 12 MB. The send buffer only has to outlast the pacer's
 * bursts.
 */
#define SOCKET_RECEIVE_BUFFER_BYTES (16 << 20)
#define SOCKET_SEND_BUFFER_BYTES (2 << 20)
