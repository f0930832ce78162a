/* A provider with one generator that has no state of its own. See provider-rand(7). */
#include "seal/openssl_random.h"

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>
#include <openssl/provider.h>
#include <openssl/rand.h>

#include "base/macros.h"

#define NAME "weft"
#define REQUEST_MAX 65536
#define FUNCTION(id, function)                 \
	{                                      \
		id, (void (*)(void))(function) \
	}

static _Thread_local struct random *source;

void openssl_random_use(struct random *random)
{
	source = random;
}

static void *new_context(void *provider UNUSED, void *parent UNUSED,
			 const OSSL_DISPATCH *parent_calls UNUSED)
{
	static char nothing;

	return &nothing;
}

static void free_context(void *context UNUSED)
{
}

static int succeed(void *context UNUSED)
{
	return 1;
}

static int instantiate(void *context UNUSED, unsigned int strength UNUSED, int resistance UNUSED,
		       const unsigned char *personal UNUSED, size_t personal_length UNUSED,
		       const OSSL_PARAM parameters[] UNUSED)
{
	return 1;
}

static int generate(void *context UNUSED, unsigned char *bytes, size_t length,
		    unsigned int strength UNUSED, int resistance UNUSED,
		    const unsigned char *extra UNUSED, size_t extra_length UNUSED)
{
	if (source == NULL)
		return 0;
	random_fill(source, bytes, length);
	return 1;
}

static int get_parameters(void *context UNUSED, OSSL_PARAM parameters[])
{
	OSSL_PARAM *request_max = OSSL_PARAM_locate(parameters, OSSL_RAND_PARAM_MAX_REQUEST);

	return request_max == NULL || OSSL_PARAM_set_size_t(request_max, REQUEST_MAX);
}

static const OSSL_ALGORITHM *query(void *provider UNUSED, int operation, int *no_cache)
{
	static const OSSL_DISPATCH generator[] = {
		FUNCTION(OSSL_FUNC_RAND_NEWCTX, new_context),
		FUNCTION(OSSL_FUNC_RAND_FREECTX, free_context),
		FUNCTION(OSSL_FUNC_RAND_INSTANTIATE, instantiate),
		FUNCTION(OSSL_FUNC_RAND_UNINSTANTIATE, succeed),
		FUNCTION(OSSL_FUNC_RAND_GENERATE, generate),
		FUNCTION(OSSL_FUNC_RAND_ENABLE_LOCKING, succeed),
		FUNCTION(OSSL_FUNC_RAND_GET_CTX_PARAMS, get_parameters),
		{0},
	};
	static const OSSL_ALGORITHM algorithms[] = {{NAME, "provider=" NAME, generator, NULL}, {0}};

	*no_cache = 0;
	return operation == OSSL_OP_RAND ? algorithms : NULL;
}

static int start_provider(const OSSL_CORE_HANDLE *core UNUSED, const OSSL_DISPATCH *in UNUSED,
			  const OSSL_DISPATCH **out, void **provider)
{
	static const OSSL_DISPATCH calls[] = {
		FUNCTION(OSSL_FUNC_PROVIDER_QUERY_OPERATION, query),
		{0},
	};

	*out = calls;
	*provider = NULL;
	return 1;
}

OSSL_LIB_CTX *openssl_random_context_new(void)
{
	OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();

	if (library != NULL && OSSL_PROVIDER_add_builtin(library, NAME, start_provider) &&
	    OSSL_PROVIDER_load(library, NAME) && OSSL_PROVIDER_load(library, "default") &&
	    RAND_set_DRBG_type(library, NAME, NULL, NULL, NULL))
		return library;
	OSSL_LIB_CTX_free(library);
	return NULL;
}
