/* An OpenSSL library context whose random bytes come from a node, so that a seeded run repeats. */
#pragma once

#include <openssl/types.h>

#include "base/random.h"

/* NULL on failure. */
OSSL_LIB_CTX *openssl_random_context_new(void);
/* Names the source for the calling thread. With NULL, every draw fails. */
void openssl_random_use(struct random *random);
