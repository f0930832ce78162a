/* What the `prov_errno` of an error entry means. It is an errno value, as libweft gives them. */
#pragma once

#include <stddef.h>

/* As fi_cq_strerror() and fi_eq_strerror() answer. */
const char *cause_text(int cause, char *buffer, size_t room);
