/* GPIO lines, through the kernel's character devices (version 2 of their interface, from Linux 5.10). */
#ifndef WS_DEVICE_GPIO_H
#define WS_DEVICE_GPIO_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { WS_MAX_OUTPUTS = 64 };

/* A zeroed pin is none. */
typedef struct ws_pin {
    bool used, active_low;
    int line;
    char chip[32]; /* its place on a bus, such as 1-0020, its label, or its name; empty for a Pi's header */
} ws_pin;

/* Reads "pin 13" or "BOARD13" (a place on the Pi's header), "GPIO27" or "BCM27", or "CHIP:LINE". */
ws_status ws_pin_parse(const char *text, ws_pin *pin, ws_error *err);
/* Whether it is a line of a Pi's header, by any name but its chip's number. */
bool ws_pin_is_on_header(const ws_pin *pin);
bool ws_pin_same(const ws_pin *a, const ws_pin *b);

/* Output lines on any number of chips. Start with {0}. */
typedef struct ws_outputs {
    int count, chip_count;
    int requests[WS_MAX_OUTPUTS]; /* a descriptor for each chip */
    struct {
        uint8_t request, bit;
    } places[WS_MAX_OUTPUTS];
} ws_outputs;

/* Takes the lines and drives them inactive. The caller closes `outputs`, on failure too. */
ws_status ws_outputs_open(const ws_pin *pins, int count, ws_outputs *outputs, ws_error *err);
/* Bit i makes pin i active. Tries every chip, and is false if one fails. Async-signal-safe. */
bool ws_outputs_set(const ws_outputs *outputs, uint64_t active);
/* Drives the lines inactive first, because a Pi goes on driving a line that was released. */
void ws_outputs_close(ws_outputs *outputs);

/* Takes inputs of one chip, with pull-ups. A chip that is not there gives WS_ERR_UNSUPPORTED. With `edges`,
 * the descriptor gives a gpio_v2_line_event for each. The caller closes *request. */
ws_status ws_gpio_inputs_open(const ws_pin *pins, int count, bool edges, int *request, ws_error *err);
/* 1 if input `index` is high, 0 if it is low, and -1 if it cannot be read. Async-signal-safe. */
int ws_gpio_level(int request, int index);

#endif
