#include "arguments.h"

#include <getopt.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "pipeline/reference.h"

/* Beyond every letter. */
enum {
	CODE_CHECK = 256,
	CODE_KEYS,
	CODE_VERSION,
	CODE_FLAG
};

static const struct option own_options[] = {
	{"config", required_argument, NULL, 'c'},    {"check", no_argument, NULL, CODE_CHECK},
	{"interactive", no_argument, NULL, 'i'},     {"help", no_argument, NULL, 'h'},
	{"help-keys", no_argument, NULL, CODE_KEYS}, {"version", no_argument, NULL, CODE_VERSION},
};

#define OPTIONS_MAX (ARRAY_SIZE(own_options) + PIPELINE_FLAGS_MAX)

void arguments_print_help(void)
{
	puts("Usage: weftd --key FILE --port DEVICE [--inbox FOLDER] [OPTION...] [-- EAL "
	     "ARGUMENTS]\n"
	     "       weftd -c FILE [OPTION...] [-- EAL ARGUMENTS]\n"
	     "Runs one node of a weft cluster, until SIGTERM or Ctrl-C. SIGHUP reloads.\n\n"
	     "  -c, --config FILE    the pipeline file\n"
	     "  -i, --interactive    open the shell here; leaving it stops the node\n"
	     "  --check              check it against this host, and start nothing\n"
	     "  --help-keys          list the file's sections and keys\n"
	     "  -h, --help, --version\n\n"
	     "These override the file's keys, but each --port adds a port:");
	pipeline_print_flags(stdout);
}

static void list_options(struct option options[OPTIONS_MAX + 1])
{
	const char *flags[PIPELINE_FLAGS_MAX];
	size_t count = pipeline_flags(flags);

	memcpy(options, own_options, sizeof(own_options));
	for (size_t i = 0; i < count; i++)
		options[ARRAY_SIZE(own_options) + i] =
			(struct option){flags[i], required_argument, NULL, CODE_FLAG + (int)i};
}

static bool refuse_option(const struct option *options, const char *word, struct error *error)
{
	const char *names[OPTIONS_MAX];
	size_t count = 0;

	for (; options[count].name != NULL; count++)
		names[count] = options[count].name;

	const char *nearest = text_nearest(word + strspn(word, "-"), names, count);

	if (nearest != NULL)
		return error_set(error, "unknown option %s; did you mean --%s?", word, nearest);
	return error_set(error, "unknown option %s", word);
}

static bool add_flag(struct arguments *arguments, const char *name, struct error *error)
{
	for (size_t i = 0; i < arguments->flag_count; i++)
		if (strcmp(arguments->flags[i].name, name) == 0 && strcmp(name, "port") != 0)
			return error_set(error, "--%s is given twice", name);
	if (strncmp(optarg, "--", 2) == 0)
		return error_set(error, "--%s needs a value", name);
	arguments->flags[arguments->flag_count++] = (struct flag){name, optarg};
	return true;
}

static bool take_option(struct arguments *arguments, const struct option *options, int code,
			const char *word, struct error *error)
{
	switch (code) {
	case 'c':
		if (arguments->file != NULL)
			return error_set(error, "there can be only one pipeline file");
		arguments->file = optarg;
		return true;
	case 'i':
		arguments->interactive = true;
		return true;
	case 'h':
		arguments->action = ACTION_HELP;
		return true;
	case CODE_CHECK:
		arguments->action = ACTION_CHECK;
		return true;
	case CODE_KEYS:
		arguments->action = ACTION_KEYS;
		return true;
	case CODE_VERSION:
		arguments->action = ACTION_VERSION;
		return true;
	case 1:
		return error_set(error, "unexpected \"%s\"; a pipeline file goes after -c", word);
	case ':':
		return error_set(error, "%s needs a value", word);
	case '?':
		return refuse_option(options, word, error);
	default:
		return add_flag(arguments,
				options[ARRAY_SIZE(own_options) + (size_t)(code - CODE_FLAG)].name,
				error);
	}
}

bool arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *error)
{
	struct option options[OPTIONS_MAX + 1] = {0};

	*arguments = (struct arguments){.flags = NEW_ARRAY(struct flag, (size_t)argc)};
	list_options(options);
	for (;;) {
		const char *word = argv[optind];
		/* With "-", a stray word is returned, so what is left at the end followed "--". */
		int code = getopt_long(argc, argv, "-:c:hi", options, NULL);

		if (code < 0)
			break;
		if (!take_option(arguments, options, code, word, error))
			return false;
	}
	arguments->eal = argv + optind;
	arguments->eal_count = (size_t)(argc - optind);
	return argc > 1 || error_set(error, "give --key and --port, or -c and a pipeline file");
}
