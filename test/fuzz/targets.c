#include "fuzz/harness/target.h"

extern const struct part agent_part, cast_part, collective_part, rings_part, control_part, ddp_part,
	discovery_part, drivers_part, frames_part, manifest_part, mpa_part, pipeline_part,
	records_part, routes_part, stored_part, tcp_part, topology_part, transfer_part, tunnel_part;
/* Absent without libfabric, so it comes last in its target. */
extern const struct part provider_part __attribute__((weak));

/* scripts/fuzz reads the names from here. */
const struct target targets[] = {
	{"frames", {&frames_part}},
	{"tcp", {&tcp_part}},
	{"mpa", {&mpa_part}},
	{"ddp", {&ddp_part, &records_part}},
	{"cast", {&cast_part}},
	{"discovery", {&discovery_part}},
	{"routes", {&routes_part}},
	{"manifests", {&manifest_part, &transfer_part}},
	{"control", {&control_part}},
	{"rings", {&rings_part, &collective_part}},
	{"files", {&topology_part, &pipeline_part, &stored_part}},
	{"drivers", {&drivers_part}},
	{"programs", {&tunnel_part, &agent_part, &provider_part}},
	{NULL, {NULL}},
};
