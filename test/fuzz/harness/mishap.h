/* What befalls a fixture's hosts at EDIT_MISHAP, for meddler_start(). */
#pragma once

#include "support/fixture.h"

#define MISHAP_NS_MAX (2 * SECOND_NS)

/*
 * A port falls silent, loses its carrier or gets a long delay or a small MTU, for a time that the
 * value gives: from a microsecond to MISHAP_NS_MAX. So the timers behind it run, in every order.
 */
void mishap_befall(void *fixture, uint32_t value);
/* Ends those that still last. Call it before the fixture is freed. */
void mishaps_end(void);
