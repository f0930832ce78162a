/*
 * From a pattern to a script. Both ends of a link meet its parcels in the same order, so a flow
 * needs no name but its number.
 */
#include "collective/script.h"

#include "base/memory.h"
#include "collective/atlas.h"
#include "collective/channel.h"
#include "collective/fold.h"

#define SCRATCH_ALIGNMENT 64
#define LEAD_PIECES 2

/* A range of a block. */
struct span {
	uint64_t start, length;
};

/* Where a parcel's bytes lie among the members' blocks. */
struct address {
	struct span span;
	uint16_t giver;
	struct ranks takers; /* those of this site */
};

struct onwards {
	const struct onward *at;
	uint32_t count;
};

static uint64_t cut_at(uint64_t length, uint32_t share, uint32_t whole)
{
	return MIN(roundup(length * share / whole, FOLD_ELEMENT_MAX), length);
}

static struct span part_of(struct span span, struct portion portion)
{
	uint64_t start = cut_at(span.length, portion.first, portion.whole);
	uint64_t end = cut_at(span.length, portion.first + portion.count, portion.whole);

	return (struct span){span.start + start, end - start};
}

/* NULL when the scratch is too small, after which the script is written again. */
static uint8_t *take_scratch(struct script *script, uint64_t length)
{
	size_t start = script->scratch_used;

	script->scratch_used += roundup(length, SCRATCH_ALIGNMENT);
	return script->scratch_used <= script->scratch.size ? script->scratch.data + start : NULL;
}

static uint8_t *given(const struct script *script, uint32_t giver, uint32_t taker, struct span span)
{
	const struct collective_call *call = group_call(script->group, giver);

	return (uint8_t *)call->send + (call_semantics(call)->personal ? taker * call->bytes : 0) +
	       span.start;
}

static uint8_t *taken(const struct script *script, uint32_t giver, uint32_t taker, struct span span)
{
	const struct collective_call *call = group_call(script->group, taker);

	return (uint8_t *)call->receive +
	       (call_semantics(call)->collects ? giver * call->bytes : 0) + span.start;
}

/* The first taker's memory, or else scratch. */
static uint8_t *place_for(struct script *script, const struct address *address)
{
	return address->takers.count > 0
		       ? taken(script, address->giver, address->takers.at[0], address->span)
		       : take_scratch(script, address->span.length);
}

static struct term *add_term(struct parcel *parcel, uint8_t *data, uint64_t arrived)
{
	parcel->terms[parcel->term_count] = (struct term){parcel, data, .arrived = arrived};
	return &parcel->terms[parcel->term_count++];
}

static void add_inflow(struct script *script, struct parcel *parcel, uint32_t site, uint8_t *data)
{
	channel_expect(&script->group->channels[site], add_term(parcel, data, 0));
}

static void add_flows(struct script *script, struct parcel *parcel, struct onwards sites)
{
	for (uint32_t i = 0; i < sites.count; i++) {
		struct flow *flow = &parcel->flows[parcel->flow_count++];

		flow->parcel = parcel;
		flow->hops = sites.at[i].hops;
		channel_carry(&script->group->channels[sites.at[i].site], flow);
		script->unfinished++;
	}
}

static void add_sinks(struct script *script, struct parcel *parcel, const struct address *address)
{
	for (uint32_t i = 0; i < address->takers.count; i++) {
		uint8_t *sink = taken(script, address->giver, address->takers.at[i], address->span);

		if (sink != parcel->data)
			parcel->sinks[parcel->sink_count++] = sink;
	}
}

static struct onwards children_of(const struct pattern *pattern, const struct branch *branch)
{
	return (struct onwards){branch->child_count > 0 ? &pattern->children[branch->first_child]
							: NULL,
				branch->child_count};
}

/* From `source`, or without one from `parent`, to this site's takers and to the children. */
static void add_copy(struct script *script, const struct address *address, uint8_t *source,
		     uint32_t parent, struct onwards children)
{
	struct parcel *parcel =
		parcel_new(script, address->span.length, 1, address->takers.count, children.count);

	parcel->data = source != NULL ? source : place_for(script, address);
	if (source != NULL)
		add_term(parcel, source, parcel->length);
	else if (parent != NO_SITE)
		add_inflow(script, parcel, parent, parcel->data);
	else
		add_term(parcel, parcel->data, 0);
	add_sinks(script, parcel, address);
	add_flows(script, parcel, children);
}

static void add_copies(struct script *script, const struct branch *branch, struct onwards children,
		       struct span span)
{
	const struct group *group = script->group;
	const struct semantics *kind = call_semantics(script->call);
	const uint16_t root_rank = script->call->root;
	const struct ranks root = {&root_rank, 1};
	bool for_all = branch->target == NO_SITE;
	struct ranks givers = kind->from_root ? root : lineup_ranks(&group->lineup, branch->origin);
	struct ranks takers = kind->to_root ? root
			      : for_all	    ? group_ranks(group)
					    : lineup_ranks(&group->lineup, branch->target);

	for (uint32_t i = 0; i < givers.count; i++) {
		for (uint32_t j = 0; j < (for_all ? 1 : takers.count); j++) {
			struct ranks one = {&takers.at[j], branch->target == group->site};
			const struct address address = {span, givers.at[i], for_all ? takers : one};

			add_copy(script, &address,
				 branch->origin == group->site
					 ? given(script, address.giver, takers.at[j], span)
					 : NULL,
				 branch->parent, children);
		}
	}
}

/*
 * The terms are this site's members by rank, and then its children by site, whenever they arrive.
 * Only the origin's sum is a result, and the others get copies of it, so all have the same bits.
 */
static void add_sum(struct script *script, const struct branch *branch, struct onwards children,
		    struct span span)
{
	const struct ranks own = group_ranks(script->group);
	const uint16_t root = script->call->root;
	bool for_all = !call_semantics(script->call)->to_root;
	bool is_origin = branch->parent == NO_SITE;
	const struct address address = {span,
					.takers = for_all ? own : (struct ranks){&root, is_origin}};
	const struct onward parent = {branch->parent, branch->sum_hops};
	struct onwards onward = is_origin ? (struct onwards){children.at, for_all * children.count}
					  : (struct onwards){&parent, 1};
	struct parcel *parcel = parcel_new(script, span.length, own.count + children.count,
					   is_origin * address.takers.count, onward.count);

	for (uint32_t i = 0; i < own.count; i++)
		add_term(parcel, given(script, own.at[i], 0, span), span.length);
	for (uint32_t i = 0; i < children.count; i++)
		add_inflow(script, parcel, children.at[i].site, take_scratch(script, span.length));
	/* A partial sum may lie where the result will, which can't come before it has left. */
	parcel->data = parcel->term_count > 1 ? place_for(script, &address) : parcel->terms[0].data;
	add_flows(script, parcel, onward);
	if (is_origin)
		add_sinks(script, parcel, &address);
	else if (for_all)
		add_copy(script, &address, NULL, branch->parent, children);
}

static struct script *start_script(struct group *group)
{
	struct script *script = NEW(struct script);

	script->group = group;
	script->call = group_call(group, group_ranks(group).at[0]);
	script->slice = script->call->bytes - group->offset;
	script->unfinished = 1;
	STAILQ_INIT(&script->queue);
	return script;
}

static struct script *write_script(struct group *group, const struct pattern *pattern)
{
	struct script *script = start_script(group);

	script->slice = pattern_slice(pattern, script->slice);
	script->digest = call_digest(script->call, pattern->digest);
	script->scratch = group->collectives->spare;
	group->collectives->spare = (struct scratchpad){0};
	script->piece = pattern_piece(pattern, script->slice);
	script->lead = LEAD_PIECES * script->piece +
		       chart_bytes_in(atlas_chart(group->atlas), group->delay_ns);
	for (size_t i = 0; i < pattern->branch_count; i++) {
		const struct branch *branch = &pattern->branches[i];
		struct span span = {group->offset, script->slice};

		if (script->call->operation == PLAN_ALLREDUCE)
			span = part_of(span, (struct portion){branch->origin, 1,
							      group->lineup.site_count});
		span = part_of(span, branch->portion);
		if (span.length > 0 && call_semantics(script->call)->reduces)
			add_sum(script, branch, children_of(pattern, branch), span);
		else if (span.length > 0)
			add_copies(script, branch, children_of(pattern, branch), span);
	}
	return script;
}

struct script *script_new(struct group *group, const struct pattern *pattern, struct error *error)
{
	struct script *script = write_script(group, pattern);
	size_t size = script->scratch_used;
	struct collectives *collectives = group->collectives;

	if (size <= script->scratch.size)
		return script;
	script_free(script);
	scratchpad_release(collectives, &collectives->spare);
	if (!collectives_charge(collectives, size, error))
		return NULL;
	collectives->spare = (struct scratchpad){memory_raw(size), size};
	return write_script(group, pattern);
}

struct script *script_new_cast(struct group *group)
{
	struct script *script = start_script(group);
	uint16_t root = script->call->root;
	const struct address address = {{group->offset, script->slice}, root, group_ranks(group)};

	add_copy(script, &address,
		 group->members[root] != NULL ? given(script, root, 0, address.span) : NULL,
		 NO_SITE, (struct onwards){0});
	return script;
}
