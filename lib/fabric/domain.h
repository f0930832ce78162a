/* A domain, and the regions of the program's memory that its endpoints' peers may reach. */
#pragma once

#include <rdma/fi_domain.h>

#include "fabric/fabric.h"

/* FI_MR_BASIC and FI_MR_SCALABLE: programs ask for them, but libfabric 2 warns of the names. */
#define MR_MODE_BASIC 1
#define MR_MODE_SCALABLE 2

struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	unsigned int users;	/* endpoints, completion queues and regions */
	bool virtual_addresses; /* peers name bytes by address, not by offset */
	bool own_keys;		/* the provider chooses them */
	uint64_t last_key;
	struct region *regions; /* by key: those with remote access */
};

int domain_open(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **result,
		void *context);

/* region.c */
extern struct fi_ops_mr region_ops;

/* The bytes that a peer names, or NULL unless all of them lie in a region that grants `access`. */
uint8_t *region_reach(const struct domain *domain, uint64_t key, uint64_t address, uint64_t length,
		      uint64_t access);
