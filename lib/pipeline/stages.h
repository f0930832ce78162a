/*
 * Which of a node's lcores run each stage. Nodes tell each other, so that work which one starts
 * reaches an lcore of the other that may do it. A job's home is any number: all nodes deal homes
 * out among their lcores of the job's stage.
 */
#pragma once

#include <assert.h>
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"
#include "base/macros.h"

enum lcore_stage {
	STAGE_CAST = 1 << 0,
	STAGE_STREAM = 1 << 1,
	STAGE_COLLECTIVE = 1 << 2,
	STAGE_FORWARD = 1 << 3,
};
#define STAGE_COUNT 4
/* Where a stage is asked for, this stands for every lcore: a home is then an lcore's number. */
#define STAGE_ANY ((enum lcore_stage)((1 << STAGE_COUNT) - 1))
extern const char *const stage_names[]; /* by bit, up to a NULL */

/* In both ranges, a TCP port names an lcore, modulo LCORES_MAX. Associations listen on the first.
 */
#define TCP_STREAM_PORT_FIRST 7200
#define TCP_STREAM_PORT_COUNT (2 * LCORES_MAX)
#define TCP_EPHEMERAL_FIRST 32768

static inline bool tcp_port_is_for_streams(uint16_t tcp_port)
{
	return tcp_port >= TCP_STREAM_PORT_FIRST &&
	       tcp_port < TCP_STREAM_PORT_FIRST + TCP_STREAM_PORT_COUNT;
}

/* As on the wire: for each stage a big-endian word, with a bit for each lcore. */
struct stage_map {
	uint32_t lcores[STAGE_COUNT];
} PACKED;
static_assert(sizeof(struct stage_map) == 16 && LCORES_MAX <= 32, "wire format");

/* Adds to what an lcore runs. */
void stage_map_add(struct stage_map *map, unsigned int lcore, unsigned int stages);
/* Lcores that all run everything. */
struct stage_map stage_map_uniform(unsigned int lcore_count);
/* Whether every stage has an lcore, and the lcores are numbered from 0 without a gap. */
bool stage_map_is_sound(const struct stage_map *map);
/* A home that leads to this lcore, which runs the stage. */
uint8_t stage_home(const struct stage_map *map, enum lcore_stage stage, unsigned int lcore);

static inline uint32_t stage_lcores(const struct stage_map *map, enum lcore_stage stage)
{
	uint32_t lcores = 0;

	for (unsigned int i = 0; i < STAGE_COUNT; i++)
		lcores |= stage & 1U << i ? map->lcores[i] : 0;
	return be32toh(lcores);
}

static inline unsigned int stage_lcore_count(const struct stage_map *map, enum lcore_stage stage)
{
	return (unsigned int)__builtin_popcount(stage_lcores(map, stage));
}

/* The lcore that a home leads to. */
static inline unsigned int stage_lcore(const struct stage_map *map, enum lcore_stage stage,
				       unsigned int home)
{
	uint32_t lcores = stage_lcores(map, stage);

	for (home %= stage_lcore_count(map, stage); home > 0; home--)
		lcores &= lcores - 1;
	return (unsigned int)__builtin_ctz(lcores);
}
