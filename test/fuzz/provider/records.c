/*
 * The greetings and records between two endpoints of libweft-fi.so, which Send, Write and Read.
 * Nothing outside a region is touched, and each operation completes once.
 */
#include <sys/socket.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/providers/fi_prov.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/regions.h"

#define SPAN 14

enum variant {
	RECEIVES_LATE = 1 << 0,
	VARIANTS = 1 << 1,
};

enum operation {
	RECEIVE,
	SEND,
	WRITE,
	READ,
	OPERATIONS,
};

struct side {
	struct fid_ep *endpoint;
	struct fid_cq *completions;
	struct regions regions;
	struct fid_mr *source;
	struct fid_mr *written;
	bool pending[OPERATIONS]; /* their addresses are the contexts */
};

struct scene {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_eq *events;
	struct side sides[2];
};

struct fi_provider *fi_prov_ini(void);

static struct fid_mr *offer(const struct scene *scene, void *memory, uint64_t access)
{
	struct fid_mr *region;

	assert_int_equal(
		fi_mr_reg(scene->domain, memory, REGION_SIZE, access, 0, 0, 0, &region, NULL), 0);
	return region;
}

static void side_open(const struct scene *scene, struct side *side)
{
	struct sockaddr_storage name;

	*side = (struct side){.regions = regions_new()};
	side->source = offer(scene, side->regions.at[REGION_SOURCE], FI_REMOTE_READ);
	side->written = offer(scene, side->regions.at[REGION_WRITTEN], FI_REMOTE_WRITE);
	assert_int_equal(
		fi_cq_open(scene->domain, &(struct fi_cq_attr){0}, &side->completions, NULL), 0);
	assert_int_equal(fi_endpoint(scene->domain, scene->info, &side->endpoint, NULL), 0);
	assert_int_equal(fi_ep_bind(side->endpoint, &scene->events->fid, 0), 0);
	assert_int_equal(fi_ep_bind(side->endpoint, &side->completions->fid, FI_TRANSMIT | FI_RECV),
			 0);
	assert_int_equal(fi_getname(&side->endpoint->fid, &name, &(size_t){sizeof(name)}), 0);
	assert_int_equal(fi_connect(side->endpoint, &name, "hello", sizeof("hello")), 0);
}

static void take_completions(struct side *side)
{
	for (struct fi_cq_err_entry entry = {0};; entry = (struct fi_cq_err_entry){0}) {
		ssize_t count = fi_cq_read(side->completions, &entry, 1);

		if (count == -FI_EAVAIL && meddler.disturbed)
			count = fi_cq_readerr(side->completions, &entry, 0);
		if (count == -FI_EAGAIN)
			return;
		assert_int_equal(count, 1);
		if (entry.op_context == NULL) /* the peer's Write */
			continue;
		assert_true(*(bool *)entry.op_context);
		*(bool *)entry.op_context = false;
	}
}

static void receive(struct side *side)
{
	side->pending[RECEIVE] = true;
	if (fi_recv(side->endpoint, side->regions.at[REGION_RECEIVED], REGION_SIZE, NULL, 0,
		    &side->pending[RECEIVE]) != 0)
		side->pending[RECEIVE] = false;
}

/* None of these calls makes progress, so none completes before it is noted. */
static void transmit(struct side *side, const struct side *peer)
{
	uint8_t *source = side->regions.at[REGION_SOURCE];
	bool *pending = side->pending;

	pending[SEND] =
		fi_senddata(side->endpoint, source, REGION_SIZE, NULL, 1, 0, &pending[SEND]) == 0;
	pending[WRITE] = fi_writedata(side->endpoint, source, REGION_SIZE, NULL, 1, 0, 0,
				      fi_mr_key(peer->written), &pending[WRITE]) == 0;
	pending[READ] = fi_read(side->endpoint, side->regions.at[REGION_READ_INTO], REGION_SIZE,
				NULL, 0, 0, fi_mr_key(peer->source), &pending[READ]) == 0;
}

static void side_close(struct side *side)
{
	assert_int_equal(fi_shutdown(side->endpoint, 0), 0);
	take_completions(side);
	for (enum operation operation = 0; operation < OPERATIONS; operation++)
		assert_false(side->pending[operation]);
	for (enum region region = 0; !meddler.disturbed && region < REGION_COUNT; region++)
		assert_true(region_is_filled(&side->regions, region));
	assert_int_equal(fi_close(&side->endpoint->fid), 0);
	assert_int_equal(fi_close(&side->completions->fid), 0);
	assert_int_equal(fi_close(&side->source->fid), 0);
	assert_int_equal(fi_close(&side->written->fid), 0);
	regions_release(&side->regions);
}

static void converse(struct side sides[2])
{
	take_completions(&sides[0]);
	for (size_t i = 0; i < 2; i++) {
		if (!(meddler.variant & RECEIVES_LATE))
			receive(&sides[i]);
		transmit(&sides[i], &sides[1 - i]);
	}
	take_completions(&sides[0]);
	for (size_t i = 0; (meddler.variant & RECEIVES_LATE) && i < 2; i++)
		receive(&sides[i]);
}

static void run(struct reader input)
{
	static struct fi_provider *provider;
	struct scene scene = {
		.info = &(struct fi_info){
			.tx_attr = &(struct fi_tx_attr){.op_flags = FI_DELIVERY_COMPLETE},
			.rx_attr = &(struct fi_rx_attr){0},
			.ep_attr = &(struct fi_ep_attr){.type = FI_EP_MSG},
			.domain_attr = &(struct fi_domain_attr){.mr_mode = FI_MR_PROV_KEY},
		}};

	if (provider == NULL)
		provider = fi_prov_ini();
	meddler_open(input);
	meddler_start(SPAN, NULL, NULL);
	assert_int_equal(provider->fabric(NULL, &scene.fabric, NULL), 0);
	assert_int_equal(fi_domain(scene.fabric, scene.info, &scene.domain, NULL), 0);
	assert_int_equal(fi_eq_open(scene.fabric, &(struct fi_eq_attr){0}, &scene.events, NULL), 0);
	side_open(&scene, &scene.sides[0]);
	side_open(&scene, &scene.sides[1]);
	converse(scene.sides);
	side_close(&scene.sides[0]);
	side_close(&scene.sides[1]);
	meddler_stop();
	assert_int_equal(fi_close(&scene.events->fid), 0);
	assert_int_equal(fi_close(&scene.domain->fid), 0);
	assert_int_equal(fi_close(&scene.fabric->fid), 0);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part provider_part = {run, sow, .has_edits = true};
