/* The default model, as read-only data in the library. The build names the file. */
#include "base/embed.h"

WS_EMBED(ws_builtin_model, WS_BUILTIN_MODEL);
