#include "fabric/domain.h"

#include <string.h>

#include "fabric/endpoint.h"

/* How the names begin of the extensions that libfabric's utility providers ask a core one for. */
#define UTILITY_EXTENSION "ofix_"

static int close_domain(struct fid *fid)
{
	struct domain *domain = CONTAINER_OF(fid, struct domain, fid.fid);
	LOCK(domain->fabric);

	if (domain->users > 0)
		return -FI_EBUSY;
	domain->fabric->users--;
	free(domain);
	return 0;
}

static int open_extension(struct fid *fid, const char *name, UNUSED uint64_t flags,
			  UNUSED void **ops, UNUSED void *context)
{
	struct fabric *fabric = CONTAINER_OF(fid, struct domain, fid.fid)->fabric;
	LOCK(fabric);

	if (strncmp(name, UTILITY_EXTENSION, strlen(UTILITY_EXTENSION)) == 0)
		fabric->layered = true;
	return -FI_ENOSYS;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_domain,
	.bind = ABSENT,
	.control = ABSENT,
	.ops_open = open_extension,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(domain_ops),
	.av_open = ABSENT,
	.cq_open = completion_queue_open,
	.endpoint = endpoint_open,
	.scalable_ep = ABSENT,
	.cntr_open = ABSENT,
	.poll_open = ABSENT,
	.stx_ctx = ABSENT,
	.srx_ctx = ABSENT,
};

int domain_open(struct fid_fabric *fid, struct fi_info *info, struct fid_domain **result,
		void *context)
{
	struct fabric *fabric = CONTAINER_OF(fid, struct fabric, fid);
	LOCK(fabric);

	if (info == NULL || info->domain_attr == NULL)
		return -FI_EINVAL;
	struct domain *domain = NEW(struct domain);
	domain->fid.fid = (struct fid){FI_CLASS_DOMAIN, context, &object_ops};
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &region_ops;
	domain->fabric = fabric;
	domain->virtual_addresses = info->domain_attr->mr_mode & (MR_MODE_BASIC | FI_MR_VIRT_ADDR);
	domain->own_keys = info->domain_attr->mr_mode & (MR_MODE_BASIC | FI_MR_PROV_KEY);
	fabric->users++;
	*result = &domain->fid;
	return 0;
}
