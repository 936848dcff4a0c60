/* The switches and lamps of a running machine, and its link to an MQTT broker. Each has a thread of its own,
 * so that a lamp still shows a fault when the control thread hangs. */
#ifndef WS_MACHINE_CONTROLS_CONTROLS_H
#define WS_MACHINE_CONTROLS_CONTROLS_H

#include "machine/run/rig.h"

typedef struct ws_controls ws_controls;

/* `file` and `rig` must outlive them. A dry run goes without the lines on a computer that lacks their chip.
 */
ws_status ws_controls_start(const ws_machine_file *file, ws_rig *rig, ws_controls **controls, ws_error *err);
/* Puts the lamps out. Harmless on NULL. */
void ws_controls_free(ws_controls *controls);

#endif
