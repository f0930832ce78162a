/* `doctor`: asks the daemon if one runs, and otherwise checks what one would be given. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "client/checkup.h"
#include "client/jobs.h"
#include "seal/key_file.h"

#define LITTLE_ROOM_BYTES (UINT64_C(64) << 20)

static void check_key(json_t *findings, const char *path)
{
	struct secret key;
	struct error error;

	if (path == NULL) {
		checkup_add(findings, "key", VERDICT_NOTE, "none is named, so none was checked");
		checkup_remedy(findings, "give --key FILE; \"weft key new FILE\" makes one");
	} else if (key_file_load(path, &key, &error)) {
		explicit_bzero(&key, sizeof(key));
		checkup_add(findings, "key", VERDICT_OK, "%s is a key, and private", path);
	} else {
		checkup_add(findings, "key", VERDICT_FAILED, "%s", error.text);
	}
}

/* `as_daemon` says that this user's rights are those that count. */
static void check_inbox(json_t *findings, const char *path, bool as_daemon)
{
	struct statvfs disk;

	if (path == NULL || path[0] == '\0') {
		checkup_add(findings, "inbox", VERDICT_NOTE,
			    "there is none, so this node only sends");
		checkup_remedy(findings, "to receive, give weftd --inbox DIR");
	} else if (statvfs(path, &disk) < 0) {
		checkup_add(findings, "inbox", VERDICT_NOTE, "%s: %s", path, strerror(errno));
	} else if (as_daemon && access(path, W_OK | X_OK) < 0) {
		checkup_add(findings, "inbox", VERDICT_FAILED, "%s: %s", path, strerror(errno));
		checkup_remedy(findings, "let the user of weftd write there");
	} else {
		uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;

		checkup_add(findings, "inbox",
			    room < LITTLE_ROOM_BYTES ? VERDICT_WARNING : VERDICT_OK,
			    "%s has %s free", path, format_size(room).text);
	}
}

/* The interfaces that are up and have an IPv4 address, but for loopback. */
static bool add_likely_ports(struct pipeline *pipeline, struct error *error)
{
	struct node_list seen = {0};
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return error_errno(error, "cannot list this host's interfaces");
	for (struct ifaddrs *one = all; one != NULL && seen.count < PORTS_MAX; one = one->ifa_next)
		if (one->ifa_addr != NULL && one->ifa_addr->sa_family == AF_INET &&
		    (one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
		    !node_list_has(&seen, one->ifa_name) &&
		    node_list_add_name(&seen, one->ifa_name, error))
			pipeline_set_flag(pipeline, "port", one->ifa_name, error);
	node_list_release(&seen);
	freeifaddrs(all);
	return pipeline->port_count > 0 ||
	       error_set(error, "no interface is up with an IPv4 address; name one with --port");
}

static bool describe_node(struct pipeline *pipeline, const struct value *options,
			  struct error *error)
{
	const char *file = options[OPTION_CONFIG].text;
	const char *key = options[OPTION_KEY].text;

	if ((file != NULL && !pipeline_read_file(pipeline, file, error)) ||
	    (key != NULL && !pipeline_set_flag(pipeline, "key", key, error)))
		return false;
	for (size_t i = 0; i < options[OPTION_PORT].count; i++)
		if (!pipeline_set_flag(pipeline, "port", options[OPTION_PORT].texts[i], error))
			return false;
	return (file != NULL || pipeline->port_count > 0 || add_likely_ports(pipeline, error)) &&
	       pipeline_finish(pipeline, error);
}

static void examine_host(struct job *job, json_t *findings)
{
	struct pipeline *pipeline = pipeline_new();
	struct error error;

	if (describe_node(pipeline, job->invocation->options, &error)) {
		check_key(findings, pipeline->node.key);
		checkup_host(findings, pipeline);
		if (pipeline->path != NULL)
			check_inbox(findings, pipeline->inbox.path, true);
		checkup_firewall(findings, (uint16_t)pipeline->node.udp_port);
	} else {
		checkup_add(findings, "pipeline", VERDICT_FAILED, "%s", error.text);
	}
	pipeline_free(pipeline);
}

static void examine_daemon(const json_t *daemon, json_t *findings)
{
	const char *version = json_get_text(daemon, "version");
	bool same = strcmp(version, WEFT_VERSION) == 0;
	uint16_t udp_port = (uint16_t)json_get_count(daemon, "udp_port");

	checkup_add(findings, "daemon", same ? VERDICT_OK : VERDICT_WARNING, "%s runs weftd %s",
		    json_get_text(daemon, "name"), version);
	if (!same)
		checkup_remedy(findings, "restart it, so that it is " WEFT_VERSION " as weft is");
	json_array_extend(findings, json_object_get(daemon, "findings"));
	if (json_get_flag(daemon, "simulated"))
		return;
	check_inbox(findings, json_get_text(daemon, "inbox"), false);
	if (json_get_count(daemon, "namespace") == checkup_namespace()) {
		checkup_firewall(findings, udp_port);
		return;
	}
	checkup_add(findings, "firewall", VERDICT_NOTE, "weftd is in another network namespace");
	checkup_remedy(findings, "run the doctor there, or see that UDP port %u is allowed",
		       udp_port);
}

/* Returns false if the host is to be examined instead. */
static bool ask_daemon(struct job *job, json_t *findings)
{
	errno = 0;

	struct channel *channel = job_connect(job);
	bool absent = channel == NULL && errno == ENOENT;
	json_t *daemon = channel != NULL ? job_converse(job, channel, &(struct question){0}) : NULL;

	if (daemon != NULL) {
		examine_daemon(daemon, findings);
	} else if (absent) {
		checkup_add(
			findings, "daemon", VERDICT_NOTE,
			"none runs, so neighbours, multicast and the path's MTU were not checked");
		checkup_remedy(findings, "start weftd, and run the doctor again");
	} else {
		checkup_add(findings, "daemon", VERDICT_FAILED, "%s", job->error.text);
	}
	json_decref(daemon);
	return !absent;
}

json_t *run_doctor(struct job *job)
{
	const struct invocation *invocation = job->invocation;
	bool described = invocation_has(invocation, OPTION_CONFIG) ||
			 invocation_has(invocation, OPTION_KEY) ||
			 invocation_has(invocation, OPTION_PORT);
	json_t *findings = json_array();

	if (described || !ask_daemon(job, findings))
		examine_host(job, findings);
	return json_pack("{sb so}", "ok", checkup_count(findings, VERDICT_FAILED) == 0, "findings",
			 findings);
}

void print_doctor(FILE *out, const json_t *result)
{
	const json_t *findings = json_object_get(result, "findings");
	size_t failures = checkup_count(findings, VERDICT_FAILED);
	size_t warnings = checkup_count(findings, VERDICT_WARNING);
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		int indent = fprintf(out, "%-7s  %-10s  ", json_get_text(finding, "status"),
				     json_get_text(finding, "check"));

		fprintf(out, "%s\n", json_get_text(finding, "finding"));
		if (*json_get_text(finding, "remedy") != '\0')
			fprintf(out, "%*s-> %s\n", indent, "", json_get_text(finding, "remedy"));
	}
	fprintf(out, "\n%zu failed, %zu warning%s.\n", failures, warnings, plural(warnings));
}
