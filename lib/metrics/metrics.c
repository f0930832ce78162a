#include "metrics/metrics.h"

#include <microhttpd.h>

#include "base/memory.h"
#include "metrics/page.h"
#include "tunnel/host_socket.h"

#define CONNECTIONS_MAX 64 /* a few scrapers, and room for those that hang until they time out */
#define IDLE_SECONDS 10
#define PAGE_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct metrics {
	struct node *node;
	struct MHD_Daemon *server; /* NULL once closed */
	struct watch watch;
	struct timer timer;
	/* Suspended until the page that is being made is done. They all get that one. */
	struct MHD_Connection *waiting[CONNECTIONS_MAX];
	size_t waiting_count;
	char *page;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int status,
			       const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, PAGE_TYPE);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static void resume_all(struct metrics *metrics)
{
	for (size_t i = 0; i < metrics->waiting_count; i++)
		MHD_resume_connection(metrics->waiting[i]);
}

static void page_made(void *context, char *text)
{
	struct metrics *metrics = context;

	free(metrics->page);
	metrics->page = text;
	if (metrics->server == NULL) {
		free(text);
		free(metrics);
		return;
	}
	resume_all(metrics);
	metrics->waiting_count = 0;
	timer_set_now(&metrics->timer);
}

/* The library calls it again for a request that has been resumed. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version UNUSED,
			      const char *upload UNUSED, size_t *upload_size UNUSED, void **request)
{
	struct metrics *metrics = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
	if (strcmp(path, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND, "The page is /metrics.\n");
	if (*request != NULL)
		return metrics->page != NULL ? respond(connection, MHD_HTTP_OK, metrics->page)
					     : MHD_NO;
	*request = metrics;
	MHD_suspend_connection(connection);
	metrics->waiting[metrics->waiting_count++] = connection;
	if (metrics->waiting_count == 1)
		page_make(metrics->node, page_made, metrics);
	return MHD_YES;
}

static void serve(void *context)
{
	struct metrics *metrics = context;
	MHD_UNSIGNED_LONG_LONG wait_ms;

	MHD_run(metrics->server);
	if (MHD_get_timeout(metrics->server, &wait_ms) == MHD_YES)
		timer_set_after(&metrics->timer, wait_ms * MILLISECOND_NS + 1);
}

static void readable(void *context, uint32_t events UNUSED)
{
	serve(context);
}

static int listen_at(const struct pipeline_metrics *where, struct error *error)
{
	struct socket_address socket = {where->address, (uint16_t)where->port};
	int fd = host_socket_listen(&socket);

	if (fd < 0)
		error_errno(error, "cannot serve metrics at %s", socket_text(&socket).text);
	return fd;
}

struct metrics *metrics_open(struct reactor *reactor, struct node *node, struct error *error)
{
	int fd = listen_at(&node->pipeline->metrics, error);

	if (fd < 0) {
		pipeline_blame(node->pipeline, &node->pipeline->metrics.section, "port", error);
		return NULL;
	}

	struct metrics *metrics = NEW(struct metrics);

	metrics->node = node;
	metrics->server = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, metrics,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (metrics->server == NULL) {
		error_errno(error, "cannot start the server of metrics");
		free(metrics);
		return NULL;
	}
	timer_init(&metrics->timer, &reactor->timers, serve, metrics);
	watch_init(&metrics->watch, reactor,
		   MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		   readable, metrics);
	watch_set(&metrics->watch, EPOLLIN);
	return metrics;
}

/* A page that is still being made frees what is left. */
void metrics_close(struct metrics *metrics)
{
	watch_set(&metrics->watch, 0);
	timer_cancel(&metrics->timer);
	resume_all(metrics);
	MHD_stop_daemon(metrics->server);
	metrics->server = NULL;
	if (metrics->waiting_count == 0) {
		free(metrics->page);
		free(metrics);
	}
}
