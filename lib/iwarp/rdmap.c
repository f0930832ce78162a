/* The endpoint's queues of work. */
#include "base/memory.h"
#include "iwarp/rdmap_private.h"

#define FIRST_MSN 1 /* RFC 5041 section 4.3 */
#define DEFAULT_READ_DEPTH 16

void rdmap_init(struct rdmap *rdmap, struct random *random)
{
	*rdmap = (struct rdmap){
		.stags.random = random,
		.ird = DEFAULT_READ_DEPTH,
		.ord = DEFAULT_READ_DEPTH,
	};
	for (int queue = 0; queue < DDP_QUEUE_COUNT; queue++)
		rdmap->send_msn[queue] = rdmap->receive_msn[queue] = FIRST_MSN;
	STAILQ_INIT(&rdmap->unsent);
	STAILQ_INIT(&rdmap->reading);
	STAILQ_INIT(&rdmap->done);
	STAILQ_INIT(&rdmap->responses);
}

void rdmap_drop_response(struct rdmap *rdmap)
{
	struct rdmap_response *response = STAILQ_FIRST(&rdmap->responses);

	STAILQ_REMOVE_HEAD(&rdmap->responses, link);
	rdmap->response_count--;
	free(response);
}

void rdmap_release(struct rdmap *rdmap)
{
	while (rdmap->response_count > 0)
		rdmap_drop_response(rdmap);
	rdmap_drop_buffers(rdmap);
	stag_table_release(&rdmap->stags);
}

void rdmap_post(struct rdmap *rdmap, struct rdmap_work *work)
{
	work->length = 0;
	work->progress = 0;
	for (size_t i = 0; i < work->part_count; i++)
		work->length += work->parts[i].iov_len;
	STAILQ_INSERT_TAIL(&rdmap->unsent, work, link);
}

static struct rdmap_work *take_first(struct rdmap_works *works)
{
	struct rdmap_work *work = STAILQ_FIRST(works);

	if (work != NULL)
		STAILQ_REMOVE_HEAD(works, link);
	return work;
}

void rdmap_finish_read(struct rdmap *rdmap)
{
	stag_deregister(&rdmap->stags, STAILQ_FIRST(&rdmap->reading)->sink_stag);
	rdmap->read_count--;
	do {
		struct rdmap_work *work = take_first(&rdmap->reading);

		STAILQ_INSERT_TAIL(&rdmap->done, work, link);
	} while (!STAILQ_EMPTY(&rdmap->reading) &&
		 STAILQ_FIRST(&rdmap->reading)->opcode != RDMAP_READ_REQUEST);
}

struct rdmap_work *rdmap_completed(struct rdmap *rdmap)
{
	return take_first(&rdmap->done);
}

struct rdmap_work *rdmap_cancel(struct rdmap *rdmap)
{
	STAILQ_CONCAT(&rdmap->done, &rdmap->reading);
	STAILQ_CONCAT(&rdmap->done, &rdmap->unsent);
	return take_first(&rdmap->done);
}
