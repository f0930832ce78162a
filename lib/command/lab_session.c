#include "command/lab_session.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/units.h"
#include "command/command.h"
#include "control/interrupt.h"

/* A command on a node, which stays in memory until the command has ended, even if it is killed. */
struct lab_channel {
	struct channel channel;
	struct channel *inner;
	struct lab_member *member;
};

struct lab_action {
	LIST_ENTRY(lab_action) link;
	struct timer timer;
	enum command_id id;
	struct lab_member *member;
	struct lab_member *peer; /* at the far end of a cable; NULL for a switch */
	uint32_t segment;	 /* that switch */
	enum wire_state cut;
	uint64_t disk_ns;  /* 0 leaves it as it is */
	uint64_t rate_bps; /* likewise */
};

static struct lab_channel *lab_channel_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct lab_channel, channel);
}

static void send_message(struct channel *channel, const struct message *message)
{
	lab_channel_of(channel)->inner->send(lab_channel_of(channel)->inner, message);
}

static bool receive_message(struct channel *channel, struct message *message)
{
	return lab_channel_of(channel)->inner->receive(lab_channel_of(channel)->inner, message);
}

static void close_channel(struct channel *channel)
{
	struct lab_channel *self = lab_channel_of(channel);

	self->inner->close(self->inner);
	lab_release(self->member);
	free(self);
}

static bool step(void *world)
{
	return timers_step(&((struct lab *)world)->timers, TIME_NEVER);
}

static struct channel *connect_node(struct client *client, const char *name,
				    const struct invocation *invocation UNUSED, struct error *error)
{
	struct lab *lab = CONTAINER_OF(client, struct lab_session, client)->lab;
	uint32_t index = 0;

	if (name != NULL && !topology_lookup(lab->config.topology, name, &index, error))
		return NULL;

	struct lab_member *member = &lab->members[index];

	while (member->wanted)
		step(lab);
	if (member->dead) {
		error_set(error, "%s is dead; revive it, or use \"on\" and another node",
			  member->pipeline->node.name);
		return NULL;
	}

	struct lab_channel *self = NEW(struct lab_channel);

	self->channel = (struct channel){send_message, receive_message, close_channel};
	self->member = member;
	self->inner = channel_open_local(
		&(struct local_node){commands_start, lab_node(member), step, lab});
	lab_hold(member);
	return &self->channel;
}

static void slow_down(const struct lab_action *action)
{
	struct lab_member *member = action->member;

	if (action->disk_ns != 0)
		lab_set_disk(member, action->disk_ns);
	for (size_t i = 0; action->rate_bps != 0 && i < member->pipeline->port_count; i++)
		wire_link(member->ports[i])->rate_bps = action->rate_bps;
}

static void set_cable(const struct lab_action *action, enum wire_state state)
{
	struct lab_member *member = action->member;
	const struct topology *topology = member->lab->config.topology;
	const struct topology_ends *ends = &topology->nodes[member - member->lab->members].ends;

	if (action->peer != NULL)
		lab_set_cable_between(member, action->peer, state);
	for (unsigned int port = 0; action->peer == NULL && port < ends->count; port++)
		if (topology->ends[ends->at[port]].segment == action->segment)
			lab_set_cable(member, port, state);
}

static void drop_action(struct lab_action *action)
{
	timer_cancel(&action->timer);
	LIST_REMOVE(action, link);
	free(action);
}

static void carry_out(void *context)
{
	struct lab_action *action = context;

	if (action->id == COMMAND_KILL)
		lab_kill(action->member);
	else if (action->id == COMMAND_REVIVE)
		lab_revive(action->member);
	else if (action->id == COMMAND_SLOW)
		slow_down(action);
	else
		set_cable(action, action->id == COMMAND_CUT ? action->cut : WIRE_WHOLE);
	drop_action(action);
}

/* sK is the K-th segment, unless a node has that name. */
static bool find_switch(const struct topology *topology, const char *name, uint32_t *segment)
{
	struct error unused;
	uint64_t number;

	if (tolower((unsigned char)name[0]) != 's' ||
	    topology_find_node(topology, name) != TOPOLOGY_NONE ||
	    !parse_count(name + 1, 1, topology->segment_count, &number, &unused))
		return false;
	*segment = number - 1;
	return true;
}

static bool find_cable(struct lab *lab, const char *a, const char *b, struct lab_action *action,
		       struct error *error)
{
	const struct topology *topology = lab->config.topology;
	bool switch_first = find_switch(topology, a, &action->segment);
	uint32_t node, peer;

	if (!topology_lookup(topology, switch_first ? b : a, &node, error))
		return false;
	action->member = &lab->members[node];
	if (switch_first || find_switch(topology, b, &action->segment))
		return topology_is_on(topology, node, action->segment) ||
		       error_set(error, "no cable joins %s and %s", a, b);
	if (!topology_lookup(topology, b, &peer, error))
		return false;
	action->peer = &lab->members[peer];
	error_set(error, "no cable joins %s and %s", a, b);
	for (size_t i = 0; i < topology->nodes[node].ends.count; i++) {
		uint32_t end = topology->nodes[node].ends.at[i];

		if (topology_peer(topology, end) == peer)
			return true;
		if (topology_is_on(topology, peer, topology->ends[end].segment) && peer != node)
			error_set(
				error,
				"no cable joins %s and %s: they meet at a switch, so name that, as "
				"in \"%s s%u\"",
				a, b, a, topology->ends[end].segment + 1);
	}
	return false;
}

static bool describe_action(struct lab *lab, const struct invocation *invocation,
			    struct lab_action *action, struct error *error)
{
	const struct value *words = invocation->arguments;
	uint32_t index;

	*action = (struct lab_action){
		.id = invocation->id,
		.cut = invocation_has(invocation, OPTION_SILENT) ? WIRE_SILENT : WIRE_NO_CARRIER,
		.disk_ns = invocation->options[OPTION_DISK].number,
		.rate_bps = invocation->options[OPTION_SLOW_RATE].number,
	};
	if (action->id == COMMAND_SLOW && action->disk_ns == 0 && action->rate_bps == 0)
		return error_set(error, "slow needs --disk TIME or --rate RATE");
	if (action->id == COMMAND_CUT || action->id == COMMAND_MEND)
		return find_cable(lab, words[0].text, words[1].text, action, error);
	if (!topology_lookup(lab->config.topology, words[0].text, &index, error))
		return false;
	action->member = &lab->members[index];
	return true;
}

static bool let_time_pass(struct lab *lab, uint64_t duration_ns, struct error *error)
{
	uint64_t end_ns = lab->timers.now_ns + duration_ns;

	while (timers_step(&lab->timers, end_ns))
		if (interrupt_take())
			return error_set(error, "interrupted");
	return true;
}

static bool act(struct client *client, const struct invocation *invocation, struct error *error)
{
	struct lab_session *session = CONTAINER_OF(client, struct lab_session, client);
	struct lab *lab = session->lab;
	struct lab_action described;

	if (invocation->id == COMMAND_RUN)
		return let_time_pass(lab, invocation->arguments[0].number, error);
	if (!describe_action(lab, invocation, &described, error))
		return false;

	struct lab_action *action = memory_copy(&described, sizeof(described));

	LIST_INSERT_HEAD(&session->planned, action, link);
	timer_init(&action->timer, &lab->timers, carry_out, action);
	if (invocation_has(invocation, OPTION_AFTER))
		timer_set_after(&action->timer, invocation->options[OPTION_AFTER].number);
	else
		carry_out(action);
	return true;
}

void lab_session_open(struct lab_session *session, struct lab *lab, FILE *out, FILE *err)
{
	*session = (struct lab_session){
		.client = {.connect = connect_node, .act = act, .out = out, .err = err},
		.lab = lab,
	};
}

void lab_session_close(struct lab_session *session)
{
	for (struct lab_action *action = LIST_FIRST(&session->planned), *next; action != NULL;
	     action = next) {
		next = LIST_NEXT(action, link);
		drop_action(action);
	}
}
