/* cmocka, after the headers that it expects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static inline void skip_unless_slow(void)
{
	if (getenv("WEFT_SLOW") == NULL)
		skip();
}
