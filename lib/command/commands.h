/* The node's side of each command. command.c has the table. */
#pragma once

#include "control/call.h"
#include "control/json.h"
#include "node/node.h"

typedef void command_fn(struct node *node, struct call *call, struct reader attachment);

command_fn command_transfer;
command_fn command_show_nodes;
command_fn command_show_ports;
command_fn command_show_routes;
command_fn command_show_streams;
command_fn command_show_casts;
command_fn command_show_programs;
command_fn command_attach;
command_fn command_show_counters;
command_fn command_show_pools;
command_fn command_show_pipeline;
command_fn command_reload;
command_fn command_wait_nodes;
command_fn command_forget;
command_fn command_show_map;
command_fn command_rediscover;
command_fn command_doctor;
command_fn command_perf;
command_fn command_perf_group;
command_fn command_rping;
command_fn command_top;
command_fn command_capture;
command_fn command_show_port;
command_fn command_show_config;
command_fn command_switch_ports;
command_fn command_set_fwd;
command_fn command_start;
command_fn command_stop;

/* Runs a command once the map has settled, or has had long enough to. */
void command_run_settled(struct node *node, struct call *call, struct reader attachment,
			 command_fn *run);
/* Ends a call whose attachment is not what its command takes. */
void command_refuse_attachment(struct call *call);
