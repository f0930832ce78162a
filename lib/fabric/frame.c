/* A fabric's frames. The last to be released is the next to be used, while it is in the cache. */
#include "fabric/endpoint.h"

struct frame *frame_take(struct endpoint *endpoint)
{
	struct fabric *fabric = endpoint->fabric;
	struct frame *frame = TAILQ_FIRST(&fabric->spare_frames);

	if (frame != NULL) {
		TAILQ_REMOVE(&fabric->spare_frames, frame, link);
	} else {
		uint8_t *bytes = weft_alloc(fabric->weft, FRAME_SIZE);

		if (bytes == NULL)
			return NULL;
		frame = NEW(struct frame);
		frame->bytes = bytes;
	}
	frame->endpoint = endpoint;
	TAILQ_INSERT_TAIL(&endpoint->frames, frame, link);
	return frame;
}

void frame_release(struct frame *frame)
{
	TAILQ_REMOVE(&frame->endpoint->frames, frame, link);
	TAILQ_INSERT_HEAD(&frame->endpoint->fabric->spare_frames, frame, link);
}

/* Their bytes go with the attachment. */
void frames_free(struct fabric *fabric)
{
	struct frame *frame, *next;

	TAILQ_FOREACH_SAFE(frame, &fabric->spare_frames, link, next)
		free(frame);
}
