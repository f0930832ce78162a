/*
 * Makes the meddler a peer that holds the cluster key. The cipher copies, a tag names only its key,
 * every CRC is the same, and the handshake swaps two random numbers. Switch between runs only.
 */
#pragma once

#include <stdbool.h>

extern bool unsealed;
