/* The built-in model in float, as read-only data in the library. The build names the file. */
#include "base/embed.h"

WS_EMBED(ws_start_model, WS_START_MODEL);
