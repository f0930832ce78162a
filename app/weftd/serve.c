#include "serve.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "command/command.h"
#include "console.h"
#include "control/server.h"
#include "control/socket_group.h"
#include "load.h"
#include "metrics/metrics.h"
#include "node/daemon.h"
#include "node/log_writer.h"
#include "supervisor.h"

/* A disk that hangs must not keep the daemon from ending. */
#define STOP_TIMEOUT_NS (20 * SECOND_NS)

struct service {
	struct reactor reactor;
	struct log *log;
	struct supervisor supervisor;
	struct watch signals;
	struct timer deadline;
	struct server *server;
	struct node *node;
	struct metrics *metrics;
	struct console console;
	bool interactive;
	bool signalled;
	bool stopped;
};

static void give_up(void *context)
{
	struct service *service = context;

	log_event(service->log, LOG_LEVEL_ERROR, "ending without waiting for transfers to stop");
	log_writer_flush(service->log);
	_exit(EXIT_FAILURE);
}

static void take_signal(void *context, uint32_t events UNUSED)
{
	struct service *service = context;
	struct signalfd_siginfo info;

	if (read(service->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;
	/* The terminal sends it to the shell too, which cancels its command. */
	if (service->console.pid != 0 && info.ssi_signo == SIGINT)
		return;
	if (info.ssi_signo == SIGHUP) {
		if (!service->signalled)
			reloader_request(service->node->reloader, NULL, NULL);
		return;
	}
	/* Supervisors may send SIGTERM twice at once. Only a person repeats Ctrl-C. */
	if (service->signalled && info.ssi_signo == SIGINT)
		give_up(service);
	service->signalled = true;
}

/* Before any thread starts, so that all inherit the mask. */
static bool catch_signals(struct service *service, struct error *error)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		return error_errno(error, "cannot catch signals");
	watch_init(&service->signals, &service->reactor, fd, take_signal, service);
	watch_set(&service->signals, EPOLLIN);
	return true;
}

static void start_call(void *context, struct call *call, struct reader attachment)
{
	commands_start(((struct service *)context)->node, call, attachment);
}

static void announce(struct service *service, const struct node *node)
{
	const struct pipeline *pipeline = node->pipeline;

	for (unsigned int i = 0; i < node->port_count; i++) {
		const struct port *port = node->ports[i];

		log_event(service->log, LOG_LEVEL_INFO, "port %s: %s driver, address %s, MTU %u",
			  port->name, port->driver->name,
			  port->address != 0 ? address_text(port->address).text : "link-local",
			  port->mtu);
	}
	log_event(service->log, LOG_LEVEL_INFO, "%s is ready: socket %s, inbox %s", node->name,
		  pipeline->node.socket, pipeline->inbox.path ? pipeline->inbox.path : "none");
}

static void note_stopped(void *context)
{
	((struct service *)context)->stopped = true;
}

static void turn(struct service *service)
{
	reactor_poll(&service->reactor, true);
	reactor_run(&service->reactor);
}

static bool serve_users(struct service *service, struct node *node, struct error *error)
{
	const struct pipeline *pipeline = node->pipeline;

	if (pipeline->metrics.port != 0 &&
	    (service->metrics = metrics_open(&service->reactor, node, error)) == NULL)
		return false;
	announce(service, node);
	supervisor_start(&service->supervisor, node);
	/* The prompt comes after those lines. */
	if (service->interactive)
		log_writer_flush(service->log);

	bool ok = !service->interactive ||
		  console_open(&service->console, &service->reactor, pipeline->node.socket,
			       &service->signalled, error);

	while (ok && !service->signalled)
		turn(service);
	supervisor_stop(&service->supervisor);
	console_close(&service->console);
	if (service->metrics != NULL)
		metrics_close(service->metrics);
	return ok;
}

static bool run_node(struct service *service, struct node *node, struct error *error)
{
	char *cause = string_format("weftd on %s was stopped", node->name);

	service->node = node;

	bool ok = serve_users(service, node, error);

	log_event(service->log, LOG_LEVEL_INFO, "stopping");
	timer_init(&service->deadline, &service->reactor.timers, give_up, service);
	timer_set_after(&service->deadline, STOP_TIMEOUT_NS);
	server_stop(service->server, cause);
	while (!server_idle(service->server) || !reloader_idle(node->reloader))
		turn(service);
	node_stop(node, cause, note_stopped, service);
	while (!service->stopped)
		turn(service);
	timer_cancel(&service->deadline);
	free(cause);
	return ok;
}

static bool share_socket(const struct pipeline *pipeline, struct error *error)
{
	const struct pipeline_node *node = &pipeline->node;

	return socket_group_set(node->socket, node->group, error) ||
	       pipeline_blame(pipeline, &node->section, "group", error);
}

static bool run_daemon(struct service *service, const struct daemon_setup *setup,
		       struct error *error)
{
	struct daemon *daemon =
		share_socket(setup->pipeline, error) ? daemon_start(setup, error) : NULL;

	if (daemon == NULL) {
		server_stop(service->server, error->text);
		return false;
	}

	bool ok = run_node(service, daemon_node(daemon), error);
	size_t lost = daemon_free(daemon);

	return lost == 0 ? ok
			 : error_set(error, "%zu packet buffers did not come back; this is a bug",
				     lost);
}

static struct pipeline *load_again(const void *arguments, struct error *error)
{
	bool misused;

	return load_pipeline(arguments, &misused, error);
}

/* The socket comes first, so that a client that starts meanwhile waits instead of failing. */
static bool listen_and_run(struct service *service, struct pipeline *pipeline,
			   const struct arguments *arguments, struct error *error)
{
	struct daemon_setup setup = {
		.pipeline = pipeline,
		.control = &service->reactor,
		.log = service->log,
		.eal_arguments = arguments->eal,
		.eal_argument_count = arguments->eal_count,
		.source = load_again,
		.source_context = arguments,
	};

	service->server =
		server_open(&service->reactor, pipeline->node.socket, start_call, service, error);
	if (service->server == NULL)
		return false;

	bool ok = run_daemon(service, &setup, error);

	server_close(service->server);
	return ok;
}

bool serve(struct pipeline *pipeline, const struct arguments *arguments, struct error *error)
{
	struct service service = {.interactive = arguments->interactive};
	bool ok = false;

	if (!reactor_open(&service.reactor, error))
		return false;
	if (catch_signals(&service, error)) {
		service.log = log_writer_new(STDERR_FILENO, error);
		if (service.log != NULL) {
			ok = listen_and_run(&service, pipeline, arguments, error);
			log_writer_free(service.log);
		}
		close(service.signals.fd);
	}
	reactor_close(&service.reactor);
	return ok;
}
