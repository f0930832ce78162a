/* What the provider offers, and whether that is what a program asks for. See fi_getinfo(3). */
#include <limits.h>
#include <string.h>

#include "fabric/address.h"
#include "fabric/endpoint.h"

#define TRANSMIT_CAPS (FI_MSG | FI_RMA | FI_SEND | FI_READ | FI_WRITE)
#define RECEIVE_CAPS (FI_MSG | FI_RMA | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define MESSAGE_MODIFIERS (FI_SEND | FI_RECV)
#define RMA_MODIFIERS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

/* A message may wait for its receive, and a read for room to answer: what follows passes both. */
#define ORDER                                                                       \
	(FI_ORDER_SAS | FI_ORDER_SAW | FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAW | \
	 FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW)

#define MESSAGE_MAX ((size_t)SSIZE_MAX) /* it goes in pieces, so nothing bounds it */
#define OBJECTS_MAX (1 << 20)		/* nor queues and regions, but a figure is required */
#define PROVIDER_SPECIFIC (1U << 31) /* marks a protocol number; libfabric 2 has no name for it */
#define LOOKUP_MEMORY 4096	     /* for an attachment that only asks for names */

static const struct fi_info offer = {
	.caps = FI_MSG | MESSAGE_MODIFIERS | FI_RMA | RMA_MODIFIERS | DOMAIN_CAPS,
	.addr_format = FI_SOCKADDR_IN6,
	.tx_attr =
		&(struct fi_tx_attr){
			.caps = TRANSMIT_CAPS,
			.msg_order = ORDER,
			.inject_size = INJECT_MAX,
			.size = QUEUE_DEFAULT,
			.iov_limit = VECTOR_MAX,
			.rma_iov_limit = 1,
		},
	.rx_attr =
		&(struct fi_rx_attr){
			.caps = RECEIVE_CAPS,
			.msg_order = ORDER,
			.total_buffered_recv = WINDOW_BYTES,
			.size = QUEUE_DEFAULT,
			.iov_limit = VECTOR_MAX,
		},
	.ep_attr =
		&(struct fi_ep_attr){
			.type = FI_EP_MSG,
			.protocol = PROVIDER_SPECIFIC | 0x776566, /* "wef" */
			.protocol_version = PROTOCOL_VERSION,
			.max_msg_size = MESSAGE_MAX,
			.max_order_raw_size = MESSAGE_MAX,
			.max_order_waw_size = MESSAGE_MAX,
			.tx_ctx_cnt = 1,
			.rx_ctx_cnt = 1,
		},
	.domain_attr =
		&(struct fi_domain_attr){
			.name = (char[]){PROVIDER_NAME},
			.threading = FI_THREAD_SAFE,
			.control_progress = FI_PROGRESS_MANUAL,
			.data_progress = FI_PROGRESS_MANUAL,
			.resource_mgmt = FI_RM_ENABLED,
			.mr_key_size = sizeof(uint64_t),
			.cq_data_size = sizeof(uint64_t),
			.cq_cnt = OBJECTS_MAX,
			.ep_cnt = WEFT_HANDLES_MAX,
			.tx_ctx_cnt = WEFT_HANDLES_MAX,
			.rx_ctx_cnt = WEFT_HANDLES_MAX,
			.max_ep_tx_ctx = 1,
			.max_ep_rx_ctx = 1,
			.mr_iov_limit = 1,
			.caps = DOMAIN_CAPS,
			.max_err_data = CONNECTION_DATA_MAX,
			.mr_cnt = OBJECTS_MAX,
		},
	.fabric_attr = &(struct fi_fabric_attr){.name = (char[]){PROVIDER_NAME}},
};

/* Each compares a field of `asked` with that of `ours`, and logs what is wanting. */
#define REQUIRE(field, met) require(met, #field)
#define AT_MOST(field) REQUIRE(field, asked->field <= ours->field)
#define AMONG(field) REQUIRE(field, (asked->field & ~ours->field) == 0)
#define SAME(field) REQUIRE(field, asked->field == 0 || asked->field == ours->field)
#define NAMED(field) REQUIRE(field, asked->field == NULL || strcmp(asked->field, ours->field) == 0)

static bool require(bool met, const char *field)
{
	if (!met)
		FI_INFO(&provider, FI_LOG_CORE, "cannot meet the hint %s\n", field);
	return met;
}

static bool transmit_suits(const struct fi_tx_attr *asked, const struct fi_tx_attr *ours)
{
	/* Programs commonly repeat all of their capabilities in both directions. */
	return REQUIRE(caps, (asked->caps & ~offer.caps) == 0) &&
	       REQUIRE(op_flags, (asked->op_flags & ~TRANSMIT_DEFAULTS) == 0) &&
	       REQUIRE(size, asked->size <= QUEUE_MAX) && AMONG(msg_order) && AMONG(comp_order) &&
	       AT_MOST(inject_size) && AT_MOST(iov_limit) && AT_MOST(rma_iov_limit);
}

static bool receive_suits(const struct fi_rx_attr *asked, const struct fi_rx_attr *ours)
{
	return REQUIRE(caps, (asked->caps & ~offer.caps) == 0) &&
	       REQUIRE(op_flags, (asked->op_flags & ~RECEIVE_DEFAULTS) == 0) &&
	       REQUIRE(size, asked->size <= QUEUE_MAX) && AMONG(msg_order) && AMONG(comp_order) &&
	       AT_MOST(iov_limit);
}

static bool endpoint_suits(const struct fi_ep_attr *asked, const struct fi_ep_attr *ours)
{
	return SAME(type) && SAME(protocol) && AT_MOST(protocol_version) && AT_MOST(max_msg_size) &&
	       AT_MOST(max_order_raw_size) && AT_MOST(max_order_war_size) &&
	       AT_MOST(max_order_waw_size) && AT_MOST(tx_ctx_cnt) && AT_MOST(rx_ctx_cnt) &&
	       AT_MOST(auth_key_size);
}

static bool domain_suits(const struct fi_domain_attr *asked, const struct fi_domain_attr *ours)
{
	return NAMED(name) && SAME(control_progress) && SAME(data_progress) && AMONG(caps) &&
	       AT_MOST(mr_key_size) && AT_MOST(cq_data_size) && AT_MOST(cq_cnt) &&
	       AT_MOST(ep_cnt) && AT_MOST(tx_ctx_cnt) && AT_MOST(rx_ctx_cnt) &&
	       AT_MOST(max_ep_tx_ctx) && AT_MOST(max_ep_rx_ctx) && AT_MOST(max_ep_stx_ctx) &&
	       AT_MOST(max_ep_srx_ctx) && AT_MOST(cntr_cnt) && AT_MOST(mr_iov_limit) &&
	       AT_MOST(auth_key_size) && AT_MOST(mr_cnt);
}

static bool suits(const struct fi_info *asked, const struct fi_info *ours)
{
	return AMONG(caps) && (asked->addr_format == FI_SOCKADDR || SAME(addr_format)) &&
	       (!asked->tx_attr || transmit_suits(asked->tx_attr, ours->tx_attr)) &&
	       (!asked->rx_attr || receive_suits(asked->rx_attr, ours->rx_attr)) &&
	       (!asked->ep_attr || endpoint_suits(asked->ep_attr, ours->ep_attr)) &&
	       (!asked->domain_attr || domain_suits(asked->domain_attr, ours->domain_attr)) &&
	       (!asked->fabric_attr || NAMED(fabric_attr->name));
}

/* A program gets the primary capabilities that it names, with all modifiers if it names none. */
static uint64_t granted_caps(uint64_t asked)
{
	if ((asked & (FI_MSG | FI_RMA)) == 0)
		asked |= FI_MSG | FI_RMA;
	if ((asked & FI_MSG) && (asked & MESSAGE_MODIFIERS) == 0)
		asked |= MESSAGE_MODIFIERS;
	if ((asked & FI_RMA) && (asked & RMA_MODIFIERS) == 0)
		asked |= RMA_MODIFIERS;
	return asked | DOMAIN_CAPS;
}

static void adapt(struct fi_info *info, const struct fi_info *hints)
{
	info->caps = granted_caps(hints->caps);
	info->tx_attr->caps &= info->caps;
	info->rx_attr->caps &= info->caps;
	if (hints->tx_attr != NULL) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		info->tx_attr->size = hints->tx_attr->size ?: QUEUE_DEFAULT;
	}
	if (hints->rx_attr != NULL) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size = hints->rx_attr->size ?: QUEUE_DEFAULT;
	}
	if (hints->domain_attr != NULL) {
		int mode = hints->domain_attr->mr_mode;

		info->domain_attr->threading = hints->domain_attr->threading ?: FI_THREAD_SAFE;
		if (mode == MR_MODE_BASIC || mode == MR_MODE_SCALABLE)
			info->domain_attr->mr_mode = mode;
	}
	if ((info->tx_attr->op_flags & COMPLETION_LEVELS) == 0)
		info->tx_attr->op_flags |= FI_INJECT_COMPLETE;
}

static bool parse_port(const char *service, uint16_t *port)
{
	char *end;
	unsigned long number = strtoul(service, &end, 10);

	*port = number;
	return end != service && *end == '\0' && number <= UINT16_MAX;
}

/* `node` is a node's name, and `service` a port. They take the place of the hint at their end. */
static bool set_addresses(struct fi_info *info, struct fabric *fabric, const char *node,
			  const char *service, uint64_t flags, const struct fi_info *hints)
{
	const char *own = weft_node_name(fabric->weft);
	struct sockaddr_in6 ends[] = {address_of(own, 0), {0}};
	const void *hinted[] = {hints->src_addr, hints->dest_addr};
	size_t lengths[] = {hints->src_addrlen, hints->dest_addrlen};
	size_t named = flags & FI_SOURCE ? 0 : 1;
	uint16_t port = 0;

	if (service != NULL && !parse_port(service, &port))
		return false;
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++) {
		if (end == named && (node != NULL || service != NULL))
			ends[end] = address_of(node ?: own, port);
		else if (address_valid(hinted[end], lengths[end]))
			memcpy(&ends[end], hinted[end], sizeof(ends[end]));
		else if (hinted[end] != NULL)
			return false;
	}
	if (!address_names(&ends[0], own) || (node && !address_resolve(fabric, &ends[named])))
		return false;
	address_store(&info->src_addr, &info->src_addrlen, ends[0]);
	if (ends[1].sin6_family == AF_INET6)
		address_store(&info->dest_addr, &info->dest_addrlen, ends[1]);
	return true;
}

int info_get(uint32_t version, const char *node, const char *service, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **result)
{
	hints = hints ?: &(const struct fi_info){0};
	if (!suits(hints, &offer))
		return -FI_ENODATA;

	struct fabric lookup = {.weft = weft_attach(NULL, LOOKUP_MEMORY)};
	if (lookup.weft == NULL) {
		WARN("%s\n", weft_error());
		return -FI_ENODATA;
	}
	struct fi_info *info = fi_dupinfo(&offer);
	bool found = info != NULL && set_addresses(info, &lookup, node, service, flags, hints);
	weft_detach(lookup.weft);
	free(lookup.nodes);
	if (!found) {
		fi_freeinfo(info);
		return info != NULL ? -FI_ENODATA : -FI_ENOMEM;
	}

	/* Before 1.5 the mode was one of two values, not a set of demands. */
	if (FI_VERSION_LT(version, FI_VERSION(1, 5)))
		info->domain_attr->mr_mode = MR_MODE_SCALABLE;
	adapt(info, hints);
	*result = info;
	return 0;
}
