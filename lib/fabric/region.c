/* Memory registration, which pins nothing: it is the table that peers' accesses are held to. */
#include "base/hash.h"
#include "fabric/domain.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

struct region {
	struct fid_mr fid;
	struct domain *domain;
	uint8_t *memory;
	size_t length;
	uint64_t access;
	UT_hash_handle hh;
};

static struct region *find_region(const struct domain *domain, uint64_t key)
{
	struct region *region;

	HASH_FIND(hh, domain->regions, &key, sizeof(key), region);
	return region;
}

uint8_t *region_reach(const struct domain *domain, uint64_t key, uint64_t address, uint64_t length,
		      uint64_t access)
{
	const struct region *region = find_region(domain, key);

	if (region == NULL || (region->access & access) == 0)
		return NULL;
	uint64_t offset = address - (domain->virtual_addresses ? (uintptr_t)region->memory : 0);
	if (offset > region->length || length > region->length - offset)
		return NULL;
	return region->memory + offset;
}

static int close_region(struct fid *fid)
{
	struct region *region = CONTAINER_OF(fid, struct region, fid.fid);
	LOCK(region->domain->fabric);

	if (region->access & REMOTE_ACCESS)
		HASH_DEL(region->domain->regions, region);
	region->domain->users--;
	free(region);
	return 0;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_region,
	.bind = ABSENT,
	.control = ABSENT,
	.ops_open = ABSENT,
};

static int register_described(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
			      struct fid_mr **result)
{
	struct domain *domain = CONTAINER_OF(fid, struct domain, fid.fid);
	LOCK(domain->fabric);

	if (flags != 0)
		return -FI_EBADFLAGS;
	if (attr->iov_count != 1 || attr->offset != 0)
		return -FI_EINVAL;
	uint64_t key = domain->own_keys ? ++domain->last_key : attr->requested_key;
	if ((attr->access & REMOTE_ACCESS) && find_region(domain, key) != NULL)
		return -FI_ENOKEY;

	struct region *region = NEW(struct region);
	region->fid.fid = (struct fid){FI_CLASS_MR, attr->context, &object_ops};
	region->fid.key = key;
	region->domain = domain;
	region->memory = attr->mr_iov->iov_base;
	region->length = attr->mr_iov->iov_len;
	region->access = attr->access;
	if (region->access & REMOTE_ACCESS)
		HASH_ADD(hh, domain->regions, fid.key, sizeof(key), region);
	domain->users++;
	*result = &region->fid;
	return 0;
}

static int register_vector(struct fid *fid, const struct iovec *parts, size_t count,
			   uint64_t access, uint64_t offset, uint64_t key, uint64_t flags,
			   struct fid_mr **result, void *context)
{
	struct fi_mr_attr attr = {
		.mr_iov = parts,
		.iov_count = count,
		.access = access,
		.offset = offset,
		.requested_key = key,
		.context = context,
	};

	return register_described(fid, &attr, flags, result);
}

static int register_buffer(struct fid *fid, const void *buffer, size_t length, uint64_t access,
			   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
			   void *context)
{
	struct iovec part = {(void *)buffer, length};

	return register_vector(fid, &part, 1, access, offset, key, flags, result, context);
}

struct fi_ops_mr region_ops = {
	.size = sizeof(region_ops),
	.reg = register_buffer,
	.regv = register_vector,
	.regattr = register_described,
};
