/* libfabric calls through these tables without looking. ofi_rxm has tags and atomics of its own. */
#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_tagged.h>

#include "fabric/endpoint.h"

struct fi_ops_tagged no_tagged_ops = {
	.size = sizeof(no_tagged_ops),
	.recv = ABSENT,
	.recvv = ABSENT,
	.recvmsg = ABSENT,
	.send = ABSENT,
	.sendv = ABSENT,
	.sendmsg = ABSENT,
	.inject = ABSENT,
	.senddata = ABSENT,
	.injectdata = ABSENT,
};

struct fi_ops_atomic no_atomic_ops = {
	.size = sizeof(no_atomic_ops),
	.write = ABSENT,
	.writev = ABSENT,
	.writemsg = ABSENT,
	.inject = ABSENT,
	.readwrite = ABSENT,
	.readwritev = ABSENT,
	.readwritemsg = ABSENT,
	.compwrite = ABSENT,
	.compwritev = ABSENT,
	.compwritemsg = ABSENT,
	.writevalid = ABSENT,
	.readwritevalid = ABSENT,
	.compwritevalid = ABSENT,
};

struct fi_ops_collective no_collective_ops = {
	.size = sizeof(no_collective_ops),
	.barrier = ABSENT,
	.broadcast = ABSENT,
	.alltoall = ABSENT,
	.allreduce = ABSENT,
	.allgather = ABSENT,
	.reduce_scatter = ABSENT,
	.reduce = ABSENT,
	.scatter = ABSENT,
	.gather = ABSENT,
	.msg = ABSENT,
};
