/* The control thread of weftd: the socket, signals and the log. */
#pragma once

#include "arguments.h"

/* Runs a checked pipeline until a signal ends it. */
bool serve(struct pipeline *pipeline, const struct arguments *arguments, struct error *error);
