/* An INI file as sections and entries that know their lines, and typed keys that are read from those. */
#ifndef WS_MACHINE_CONFIG_SETTINGS_H
#define WS_MACHINE_CONFIG_SETTINGS_H

#include <stddef.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/gpio.h"

typedef struct ws_ini_line {
    const char *key; /* in lower case, with _ for spaces and hyphens */
    const char *value;
    int line;
    struct ws_ini_line *next;
} ws_ini_line;

/* [camera left] is of the kind "camera". Every heading starts a section, even one that came before. */
typedef struct ws_ini_section {
    const char *kind, *path, *folder;
    int line;
    ws_ini_line *entries;
    struct ws_ini_section *next;
} ws_ini_section;

/* The files that it names are looked for from `folder`. Both texts must outlive the sections, which live in
 * `memory`. */
ws_status ws_ini_sections(const char *path, const char *folder, ws_region *memory, ws_ini_section **sections,
                          ws_error *err);

/* As ws_ini_read_damaged. Entries before the first heading make a section too. */
ws_status ws_ini_damaged_sections(const char *path, ws_region *memory, ws_ini_section **sections,
                                  ws_error *err);

/* NULL if the section lacks it. */
const ws_ini_line *ws_ini_find(const ws_ini_section *section, const char *key);
/* Puts the file and the line of `key`, or else of the heading, before the message. */
void ws_ini_blame(const ws_ini_section *section, const char *key, ws_error *err);
#define WS_INI_FAIL(section, key, err, ...)                                                                  \
    (ws_error_set((err), WS_ERR_FORMAT, __VA_ARGS__), ws_ini_blame((section), (key), (err)), WS_ERR_FORMAT)

enum { WS_INI_LIST_ITEMS = 256 };

typedef struct ws_ini_numbers {
    double values[WS_INI_LIST_ITEMS];
    int count;
} ws_ini_numbers;

typedef struct ws_ini_pins {
    ws_pin pins[WS_INI_LIST_ITEMS];
    int count;
} ws_ini_pins;

/* Beside each is the field that receives the value. The two lists may go on under the same key. */
typedef enum ws_ini_type {
    WS_INI_NUMBER,  /* as many doubles as fill the field */
    WS_INI_WHOLE,   /* int */
    WS_INI_NUMBERS, /* ws_ini_numbers */
    WS_INI_CHOICE,  /* an enum: the index in `choices` */
    WS_INI_FLAG,    /* bool, from yes or no */
    WS_INI_TEXT,    /* char[] */
    WS_INI_PATH,    /* char[] */
    WS_INI_PIN,     /* ws_pin */
    WS_INI_PINS     /* ws_ini_pins; CHIP:0-15 is a run of lines */
} ws_ini_type;

/* What the field is in. The file must name a unit, which may be another of the same kind. */
typedef enum ws_unit {
    WS_UNIT_NONE,
    WS_UNIT_MM,
    WS_UNIT_MS,
    WS_UNIT_ML_MIN,
    WS_UNIT_L_HA,
    WS_UNIT_HZ,
    WS_UNIT_DEG,
    WS_UNIT_PERCENT,
    WS_UNIT_PX,
    WS_UNIT_KELVIN
} ws_unit;

typedef struct ws_ini_key {
    const char *name; /* NULL ends a table */
    ws_ini_type type;
    size_t offset, size;
    ws_unit unit;
    double min, max;
    const char *const *choices; /* ends with NULL */
    const char *needed;         /* for a key that must be there: a value to show as an example */
} ws_ini_key;

#define WS_INI_FIELD(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

/* Fills the fields of `target` whose keys are there. Refuses unknown, repeated and missing keys. */
ws_status ws_ini_bind(const ws_ini_section *section, const ws_ini_key *keys, void *target, ws_error *err);

#endif
