/* A command that looks at each lcore in turn, and answers with what it has gathered. */
#pragma once

#include "command/commands.h"

/* Adds to the result. Runs on that lcore, which has the result to itself meanwhile. */
typedef void survey_fn(struct lcore *lcore, json_t *result);

/* Takes over `result`, which holds the empty arrays to fill. */
void survey_start(struct node *node, struct call *call, survey_fn *look, json_t *result);
/* Likewise, but the answer is what `judge` makes of that, on the control loop. */
typedef json_t *judge_fn(const struct node *node, json_t *gathered);
void survey_and_judge(struct node *node, struct call *call, survey_fn *look, judge_fn *judge,
		      json_t *gathered);

/* The context for a layer that reports its items one by one, each of which becomes a row. */
struct survey_rows {
	const struct lcore *lcore;
	json_t *rows;
};

/* These fill "nodes" and "problems", "ports", "associations" and "casts". */
survey_fn survey_nodes;
survey_fn survey_ports;
survey_fn survey_streams;
survey_fn survey_casts;
/* The rows of `show pools`. On any thread. */
json_t *survey_pools(const struct node *node);

/* Adds "rx_bps", "rx_pps" and their like to one of "ports". */
void survey_add_port_rates(json_t *row, const json_t *earlier, uint64_t elapsed_ns);

/* "10.0.0.1", from network order. */
json_t *json_address(uint32_t address);
