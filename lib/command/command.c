#include "command/command.h"

#include "command/commands.h"

static const struct handler {
	command_fn *run;
	bool needs_map; /* it would miss nodes or cables while the map is changing */
} handlers[COMMAND_COUNT] = {
	[COMMAND_CAST] = {.run = command_transfer, .needs_map = true},
	[COMMAND_COPY] = {.run = command_transfer, .needs_map = true},
	[COMMAND_SHOW_NODES] = {.run = command_show_nodes, .needs_map = true},
	[COMMAND_SHOW_PORTS] = {.run = command_show_ports},
	[COMMAND_SHOW_ROUTES] = {.run = command_show_routes},
	[COMMAND_SHOW_STREAMS] = {.run = command_show_streams},
	[COMMAND_SHOW_CASTS] = {.run = command_show_casts},
	[COMMAND_SHOW_PROGRAMS] = {.run = command_show_programs},
	[COMMAND_ATTACH] = {.run = command_attach, .needs_map = true},
	[COMMAND_SHOW_COUNTERS] = {.run = command_show_counters},
	[COMMAND_SHOW_POOLS] = {.run = command_show_pools},
	[COMMAND_SHOW_PIPELINE] = {.run = command_show_pipeline},
	[COMMAND_RELOAD] = {.run = command_reload},
	[COMMAND_WAIT_NODES] = {.run = command_wait_nodes},
	[COMMAND_FORGET] = {.run = command_forget},
	[COMMAND_SHOW_MAP] = {.run = command_show_map, .needs_map = true},
	[COMMAND_REDISCOVER] = {.run = command_rediscover, .needs_map = true},
	[COMMAND_DOCTOR] = {.run = command_doctor},
	[COMMAND_PERF_SEND] = {.run = command_perf, .needs_map = true},
	[COMMAND_PERF_WRITE] = {.run = command_perf, .needs_map = true},
	[COMMAND_PERF_READ] = {.run = command_perf, .needs_map = true},
	[COMMAND_PERF_PING] = {.run = command_perf, .needs_map = true},
	[COMMAND_PERF_BROADCAST] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_SCATTER] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_GATHER] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLGATHER] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLTOALL] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_REDUCE] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLREDUCE] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_PERF_BARRIER] = {.run = command_perf_group, .needs_map = true},
	[COMMAND_RPING] = {.run = command_rping},
	[COMMAND_TOP] = {.run = command_top},
	[COMMAND_CAPTURE] = {.run = command_capture},
	[COMMAND_SHOW_PORT] = {.run = command_show_port},
	[COMMAND_CLEAR_PORT] = {.run = command_show_port},
	[COMMAND_SHOW_CONFIG] = {.run = command_show_config},
	[COMMAND_PORT_STOP] = {.run = command_switch_ports},
	[COMMAND_PORT_START] = {.run = command_switch_ports},
	[COMMAND_SET_FWD] = {.run = command_set_fwd},
	[COMMAND_START] = {.run = command_start},
	[COMMAND_STOP] = {.run = command_stop},
};

void commands_start(void *context, struct call *call, struct reader attachment)
{
	const struct invocation *invocation = call_invocation(call);
	const struct handler *handler = &handlers[invocation->id];

	/* With --help, the arguments have not been checked. */
	if (handler->run == NULL || invocation_has(invocation, OPTION_HELP))
		call_fail(call, "a node does not run \"%s\"", invocation->command->name);
	else if (handler->needs_map)
		command_run_settled(context, call, attachment, handler->run);
	else
		handler->run(context, call, attachment);
}

void command_refuse_attachment(struct call *call)
{
	call_fail(call, "the request for \"%s\" is malformed",
		  call_invocation(call)->command->name);
}
