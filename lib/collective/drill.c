#include "collective/drill.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "collective/drill_data.h"
#include "collective/state.h"

#define JOIN_NS (10 * SECOND_NS)

/* At each size, in this order. */
enum step {
	STEP_FILL,
	STEP_WARM_UP,
	STEP_REFILL,
	STEP_LINE_UP,
	STEP_TIMED,
	STEP_WAIT, /* so that checking takes no time from those who are still timed */
	STEP_CHECK,
	STEP_TALLY,
	STEP_COUNT,
};

struct drill {
	LIST_ENTRY(drill) link;
	struct collectives *collectives;
	struct group_member *member; /* NULL once it has left */
	struct drill_terms terms;
	struct drill_data data;
	enum step step;
	bool away; /* on another thread */
	uint32_t repeats_left;
	uint64_t began_ns;
	uint64_t elapsed_ns;
	bool right;
	struct drill_result *result;
	void (*done)(void *context);
	void *context;
	struct drill_result own_result;
};

static void take_step(struct drill *drill);

static void end(struct drill *drill, const char *cause)
{
	if (drill->member != NULL)
		group_leave(drill->member, cause);
	drill->member = NULL;
	if (drill->away)
		return;
	LIST_REMOVE(drill, link);
	drill_data_release(&drill->data);
	if (drill->done != NULL)
		drill->done(drill->context);
	free(drill);
}

void drill_cancel(struct drill *drill, const char *cause)
{
	if (drill->member != NULL)
		error_set(&drill->result->error, "%s", cause);
	end(drill, cause);
}

static void note_row(struct drill *drill)
{
	drill->result->rows[drill->result->row_count++] = (struct drill_row){
		.bytes = MAX(drill->data.extent.send, drill->data.extent.receive),
		.elapsed_ns = drill->elapsed_ns,
		.predicted_ns = collective_predict_ns(drill->member, &drill->data.call),
	};
	drill_data_release(&drill->data);
}

static void on_done(void *context, const struct group_failure *failure)
{
	struct drill *drill = context;

	if (failure != NULL) {
		drill_cancel(drill, failure->text);
		return;
	}
	if (drill->step == STEP_LINE_UP)
		drill->began_ns = loop_now_ns(drill->collectives->loop);
	if (drill->step == STEP_TALLY)
		note_row(drill);
	if (drill->step != STEP_TIMED || --drill->repeats_left == 0)
		drill->step = (drill->step + 1) % STEP_COUNT;
	if (drill->result->row_count < drill->terms.sizes.count)
		take_step(drill);
	else
		end(drill, NULL);
}

static void on_joined(void *context, const struct group_failure *failure)
{
	if (failure != NULL)
		drill_cancel(context, failure->text);
	else
		take_step(context);
}

static void work_away(void *context)
{
	struct drill *drill = context;

	drill->right = drill->step == STEP_FILL || drill_data_check(&drill->data);
	if (drill->step != STEP_CHECK)
		drill_data_fill(&drill->data);
}

static void come_back(void *context)
{
	struct drill *drill = context;

	drill->away = false;
	if (drill->member == NULL)
		end(drill, NULL);
	else if (!drill->right)
		drill_cancel(drill, "it got a wrong result, which is a fault in weft");
	else
		on_done(drill, NULL);
}

static struct collective_call call_of(const struct drill_terms *terms, size_t row)
{
	return call_normalize(&(struct collective_call){.operation = terms->operation,
							.type = COLLECTIVE_UINT8,
							.bytes = terms->sizes.sizes[row]});
}

static void begin_size(struct drill *drill)
{
	struct drill_data *data = &drill->data;
	struct error error;

	data->call = call_of(&drill->terms, drill->result->row_count);
	collective_check(&data->call, data->size, data->rank, &data->extent, &error);
	drill->repeats_left = drill->terms.repeats;
}

static void operate(struct drill *drill, const struct collective_call *call)
{
	struct error error;

	if (!collective_start(drill->member, call, on_done, drill, &error))
		drill_cancel(drill, error.text);
}

static void take_step(struct drill *drill)
{
	if (drill->step == STEP_FILL)
		begin_size(drill);
	if (drill->step == STEP_WAIT)
		drill->elapsed_ns = (loop_now_ns(drill->collectives->loop) - drill->began_ns) /
				    drill->terms.repeats;
	switch (drill->step) {
	case STEP_WARM_UP:
	case STEP_TIMED:
		operate(drill, &drill->data.call);
		break;
	case STEP_LINE_UP:
	case STEP_WAIT:
		operate(drill, &(struct collective_call){.operation = PLAN_BARRIER});
		break;
	case STEP_TALLY:
		operate(drill, &(struct collective_call){.operation = PLAN_ALLREDUCE,
							 .type = COLLECTIVE_UINT64,
							 .reduction = COLLECTIVE_MAX,
							 .bytes = sizeof(drill->elapsed_ns),
							 .send = &drill->elapsed_ns,
							 .receive = &drill->elapsed_ns});
		break;
	default:
		drill->away = true;
		collectives_delegate(drill->collectives, work_away, come_back, drill);
	}
}

static bool check_terms(const struct drill_terms *terms, uint32_t size, struct error *error)
{
	for (size_t row = 0; row < terms->sizes.count; row++) {
		struct collective_call call = call_of(terms, row);

		if (call.bytes > DRILL_BUFFER_MAX ||
		    MAX(call_given(&call, size), call_taken(&call, size)) > DRILL_BUFFER_MAX)
			return error_set(
				error, "blocks of %s on %" PRIu32 " nodes need a buffer of over %s",
				format_size(call.bytes).text, size,
				format_size(DRILL_BUFFER_MAX).text);
	}
	return true;
}

static struct drill *take_part(struct collectives *collectives, const struct drill_request *request,
			       uint32_t rank, struct error *error)
{
	struct drill *drill = NEW(struct drill);
	const struct group_request joining = {request->name, request->nodes, request->size, rank,
					      JOIN_NS,	     on_joined,	     drill};

	if (!check_terms(&request->terms, request->size, error) ||
	    (drill->member = group_join(collectives, &joining, error)) == NULL) {
		free(drill);
		return NULL;
	}
	drill->collectives = collectives;
	drill->terms = request->terms;
	drill->data = (struct drill_data){.size = request->size, .rank = rank};
	drill->result = request->result != NULL ? request->result : &drill->own_result;
	drill->done = request->done;
	drill->context = request->context;
	LIST_INSERT_HEAD(&collectives->drills, drill, link);
	return drill;
}

/* One that is not reached fails to join, and is named for that. */
static void invite(const struct drill *drill, uint32_t rank)
{
	static const struct stream_handlers unheard;
	const struct group *group = drill->member->group;
	struct stream *stream = stream_open(drill->collectives->setup.streams,
					    group->lineup.nodes[group->lineup.site_of[rank]],
					    SERVICE_COLLECTIVE, group->home, &unheard, NULL);
	struct writer writer = group_message_begin(GROUP_INVITE);

	write_u8(&writer, COLLECTIVE_VERSION);
	lineup_encode(&writer, &group->lineup);
	write_u16(&writer, rank);
	write_u8(&writer, drill->terms.operation);
	write_u32(&writer, drill->terms.repeats);
	for (size_t i = 0; i < drill->terms.sizes.count; i++)
		write_u64(&writer, drill->terms.sizes.sizes[i]);
	group_message_send(stream, &writer);
	stream_close(stream);
}

struct drill *drill_start(struct collectives *collectives, const struct drill_request *request)
{
	struct drill *drill = take_part(collectives, request, 0, &request->result->error);

	for (uint32_t rank = 1; drill != NULL && rank < request->size; rank++)
		invite(drill, rank);
	return drill;
}

static bool decode_terms(struct reader *reader, struct drill_terms *terms)
{
	terms->operation = read_u8(reader);
	terms->repeats = read_u32(reader);
	while (!reader->failed && reader->left > 0 && terms->sizes.count < SIZE_LIST_MAX)
		terms->sizes.sizes[terms->sizes.count++] = read_u64(reader);
	return reader_done(reader) && terms->operation < PLAN_OPERATION_COUNT &&
	       terms->sizes.count > 0 && terms->repeats > 0 && terms->repeats <= DRILL_REPEATS_MAX;
}

bool drill_admit(struct collectives *collectives, struct stream *stream, struct reader *reader)
{
	const char *nodes[GROUP_MEMBERS_MAX];
	struct lineup lineup;
	struct error error;

	if (!lineup_decode(reader, &lineup))
		return false;
	for (uint32_t rank = 0; rank < lineup.size; rank++)
		nodes[rank] = lineup.nodes[lineup.site_of[rank]];

	struct drill_request request = {lineup.name, nodes, .size = lineup.size};
	uint16_t rank = read_u16(reader);

	if (!decode_terms(reader, &request.terms) ||
	    take_part(collectives, &request, rank, &error) == NULL)
		return false;
	stream_close(stream);
	return true;
}
