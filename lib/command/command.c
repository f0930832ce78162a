#include "command/command.h"

#include "command/commands.h"

static const struct handler {
	command_fn *run;
	bool needs_map; /* it would miss nodes or cables while the map is changing */
} handlers[COMMAND_COUNT] = {
	[COMMAND_CAST] = {command_transfer, .needs_map = true},
	[COMMAND_COPY] = {command_transfer, .needs_map = true},
	[COMMAND_SHOW_NODES] = {command_show_nodes, .needs_map = true},
	[COMMAND_SHOW_PORTS] = {command_show_ports},
	[COMMAND_SHOW_ROUTES] = {command_show_routes},
	[COMMAND_SHOW_STREAMS] = {command_show_streams},
	[COMMAND_SHOW_CASTS] = {command_show_casts},
	[COMMAND_SHOW_PROGRAMS] = {command_show_programs},
	[COMMAND_ATTACH] = {command_attach, .needs_map = true},
	[COMMAND_SHOW_COUNTERS] = {command_show_counters},
	[COMMAND_SHOW_POOLS] = {command_show_pools},
	[COMMAND_SHOW_PIPELINE] = {command_show_pipeline},
	[COMMAND_RELOAD] = {command_reload},
	[COMMAND_WAIT_NODES] = {command_wait_nodes},
	[COMMAND_FORGET] = {command_forget},
	[COMMAND_SHOW_MAP] = {command_show_map, .needs_map = true},
	[COMMAND_REDISCOVER] = {command_rediscover, .needs_map = true},
	[COMMAND_DOCTOR] = {command_doctor},
	[COMMAND_PERF_SEND] = {command_perf, .needs_map = true},
	[COMMAND_PERF_WRITE] = {command_perf, .needs_map = true},
	[COMMAND_PERF_READ] = {command_perf, .needs_map = true},
	[COMMAND_PERF_PING] = {command_perf, .needs_map = true},
	[COMMAND_PERF_BROADCAST] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_SCATTER] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_GATHER] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLGATHER] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLTOALL] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_REDUCE] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_ALLREDUCE] = {command_perf_group, .needs_map = true},
	[COMMAND_PERF_BARRIER] = {command_perf_group, .needs_map = true},
	[COMMAND_RPING] = {command_rping},
	[COMMAND_TOP] = {command_top},
	[COMMAND_CAPTURE] = {command_capture},
	[COMMAND_SHOW_PORT] = {command_show_port},
	[COMMAND_CLEAR_PORT] = {command_show_port},
	[COMMAND_SHOW_CONFIG] = {command_show_config},
	[COMMAND_PORT_STOP] = {command_switch_ports},
	[COMMAND_PORT_START] = {command_switch_ports},
	[COMMAND_SET_FWD] = {command_set_fwd},
	[COMMAND_START] = {command_start},
	[COMMAND_STOP] = {command_stop},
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
