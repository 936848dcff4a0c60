/* The tools' wiring, out of a machine file that cannot be read as a whole. */
#ifndef WS_MACHINE_CONFIG_SALVAGE_H
#define WS_MACHINE_CONFIG_SALVAGE_H

#include "device/guard.h"

/* Collects each tool's pin that can be read, with one sure 'active_low' beside it, and the heartbeat. It
 * finds none in a file that says 'outputs = dry-run'. Fails if it had to leave some out, and fills `wiring`
 * then too. */
ws_status ws_salvage_wiring(const char *path, ws_guard_settings *wiring, ws_error *err);

#endif
