/* Limits that several layers share. doc/limits.md states them for users. */
#pragma once

#define NODE_NAME_SIZE 64 /* with the NUL: a DNS label has at most 63 characters */
#define NODES_MAX 8192
#define PORTS_MAX 16
#define LCORES_MAX 32
