#include "fabric/segments.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

#define VARIABLE "FI_OFI_RXM_SAR_LIMIT"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int holders;
static char *original; /* NULL if it was not set */

void segments_forbid(void)
{
	pthread_mutex_lock(&lock);
	if (holders++ == 0) {
		const char *value = getenv(VARIABLE);

		original = value != NULL ? string_copy(value) : NULL;
		setenv(VARIABLE, "0", 1);
	}
	pthread_mutex_unlock(&lock);
}

void segments_restore(void)
{
	pthread_mutex_lock(&lock);
	if (--holders == 0) {
		if (original != NULL)
			setenv(VARIABLE, original, 1);
		else
			unsetenv(VARIABLE);
		free(original);
	}
	pthread_mutex_unlock(&lock);
}
