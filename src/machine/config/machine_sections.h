/* The readers of MACHINE.ini's sections. They run in this order, whatever the file's. */
#ifndef WS_MACHINE_CONFIG_MACHINE_SECTIONS_H
#define WS_MACHINE_CONFIG_MACHINE_SECTIONS_H

#include "machine/config/machine_file.h"
#include "machine/config/settings.h"

#define WS_FARTHEST_MM 30000

typedef ws_status ws_section_reader(const ws_ini_section *section, ws_machine_file *file, ws_error *err);

ws_section_reader ws_read_camera_section;
ws_section_reader ws_read_wheel_section, ws_read_gnss_section, ws_read_height_section;
ws_section_reader ws_read_guidance_section, ws_read_safety_section;
ws_section_reader ws_read_switches_section, ws_read_lamps_section, ws_read_mqtt_section;
ws_section_reader ws_read_rows_section, ws_read_tools_section;

/* Sets *place to `pin`, unless something else in the file has that pin. */
ws_status ws_assign_pin(const ws_ini_section *section, const char *key, const ws_machine_file *file,
                        ws_pin pin, ws_pin *place, ws_error *err);

#endif
