/*
 * A command whose work runs on one lcore for a while. It carries the start, samples of
 * progress and a cancellation there, and the end back. Embed it.
 */
#pragma once

#include "command/commands.h"

struct errand;

struct errand_kind {
	/* On the lcore, until the work calls errand_done() there. */
	void (*start)(struct errand *errand);
	json_t *(*sample)(struct errand *errand); /* optional */
	void (*cancel)(struct errand *errand, const char *cause);
	/* On the control loop, last of all. */
	void (*finish)(struct errand *errand);
};

struct errand {
	const struct errand_kind *kind;
	struct call *call;
	struct lcore *lcore;
	struct timer timer;
	struct task task;
	json_t *progress;
	struct error cause;
	unsigned int pending; /* trips to the lcore, and the work itself */
	bool done;	      /* belongs to the lcore */
	bool heard_done;
};

/* For a call whose whole work it is: cancelling the call cancels the errand. */
void errand_start(struct errand *errand, const struct errand_kind *kind, struct lcore *lcore,
		  struct call *call);
/* For one of several. The caller hears of the call's cancellation, and cancels each. */
void errand_start_share(struct errand *errand, const struct errand_kind *kind, struct lcore *lcore,
			struct call *call);
/* On the control loop, at most once, before `finish`. */
void errand_cancel(struct errand *errand, const char *cause);
void errand_done(struct errand *errand);
