#ifndef CLI_PICTURES_COMPUTER_H
#define CLI_PICTURES_COMPUTER_H

#include "cli/common/console.h"

/* Prints what a timing means nothing without, and adds it to the result as `computer`: the board, processor,
 * system, clock and temperature. Call it just after the timing, while the processor is still hot. */
void cli_show_computer(cli_call *call);

#endif
