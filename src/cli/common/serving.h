/* The options of the commands that serve a page. */
#ifndef WS_CLI_COMMON_SERVING_H
#define WS_CLI_COMMON_SERVING_H

#include "cli/common/command.h"
#include "web/server.h"

/* For settings of `settings_type` with the fields `ws_server_options server` and `const char *token`. */
/* clang-format off */
#define CLI_SERVING_OPTIONS(settings_type, usual_port) \
    {.name = "port", .value = "N", CLI_FIELD(settings_type, server.port), \
     .preset = (usual_port), .max = 65535, .help = "the page's port; 0 takes any that is free"}, \
    {.name = "listen", .value = "ADDRESS", CLI_FIELD(settings_type, server.address), .preset = "127.0.0.1", \
     .help = "0.0.0.0 lets in a phone or tablet on the same network, with a token"}, \
    {.name = "token", .value = "TEXT", CLI_FIELD(settings_type, token), \
     .help = "what a browser must bring (default: none on 127.0.0.1, and elsewhere a random one)"}
/* clang-format on */

#endif
