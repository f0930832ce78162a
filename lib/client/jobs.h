/* The user's side of each command. client.c has the table. */
#pragma once

#include "client/job.h"

json_t *run_cast(struct job *job);
json_t *run_copy(struct job *job);
void print_transfer(FILE *out, const json_t *result);

void print_nodes(FILE *out, const json_t *result);
void print_ports(FILE *out, const json_t *result);
void print_routes(FILE *out, const json_t *result);
void print_streams(FILE *out, const json_t *result);
void print_casts(FILE *out, const json_t *result);
void print_programs(FILE *out, const json_t *result);
void print_counters(FILE *out, const json_t *result);
void print_pools(FILE *out, const json_t *result);
json_t *run_show_pipeline(struct job *job);
void print_pipeline(FILE *out, const json_t *result);
void print_reload(FILE *out, const json_t *result);

json_t *run_show_map(struct job *job);
void print_map(FILE *out, const json_t *result);
json_t *run_check_map(struct job *job);
void print_check_map(FILE *out, const json_t *result);
void print_rediscover(FILE *out, const json_t *result);

json_t *run_wait_nodes(struct job *job);
void print_wait_nodes(FILE *out, const json_t *result);
json_t *run_forget(struct job *job);
json_t *run_key_new(struct job *job);
void print_key_new(FILE *out, const json_t *result);

json_t *run_plan(struct job *job);
void print_plan(FILE *out, const json_t *result);
json_t *run_plan_tradeoff(struct job *job);
void print_plan_tradeoff(FILE *out, const json_t *result);
json_t *run_plan_multicast(struct job *job);
void print_plan_multicast(FILE *out, const json_t *result);

json_t *run_doctor(struct job *job);
void print_doctor(FILE *out, const json_t *result);
json_t *run_perf(struct job *job);
void print_perf(FILE *out, const json_t *result);
json_t *run_perf_group(struct job *job);
void print_perf_group(FILE *out, const json_t *result);
json_t *run_rping(struct job *job);
void print_rping(FILE *out, const json_t *result);

json_t *run_top(struct job *job);
void print_top(FILE *out, const json_t *result);
json_t *run_capture(struct job *job);
void print_port(FILE *out, const json_t *result);
void print_config(FILE *out, const json_t *result);
void print_stop(FILE *out, const json_t *result);

json_t *run_complete(struct job *job);
void print_complete(FILE *out, const json_t *result);
json_t *run_help(struct job *job);
void print_help(FILE *out, const json_t *result);
