/* Typed commands in a lab: those of its nodes, and those that act on its network. */
#pragma once

#include "client/client.h"
#include "lab/lab.h"

struct lab_session {
	struct client client; /* for client_run_text() and its like */
	struct lab *lab;
	LIST_HEAD(, lab_action) planned;
};

void lab_session_open(struct lab_session *session, struct lab *lab, FILE *out, FILE *err);
/* Before the lab is freed. Drops the actions whose time has not come. */
void lab_session_close(struct lab_session *session);

/* `weft lab`. */
enum exit_status lab_command(const struct invocation *invocation);
