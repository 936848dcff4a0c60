/* A simulated clock for whole programs, in tests/device/fake_clock.c. It takes the place of the steady clock
 * in the test and in every process that the test starts with the fake kernel. It moves on by a tick only when
 * each of their threads has finished its work and gone to sleep. So they run as on a computer that is never
 * busy, however busy this one is, and a deadline that a test finds missed was missed by the program's logic.
 */
#ifndef WS_TESTS_FAKE_CLOCK_H
#define WS_TESTS_FAKE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Another process joins the clock if this variable of its environment has the value that the start returned.
 */
#define FAKE_CLOCK_VARIABLE "FAKE_CLOCK"

enum { FAKE_TICK_US = 4000 };

/* It then runs until the caller ends. Starting it again only lets it go on after a hold. */
const char *fake_clock_start(bool waits_for_caller);
bool fake_clock_is_in_use(void);

/* Stops the ticks, and waits for the other threads to finish their work. Then only steps move the clock. */
void fake_clock_hold(void);
void fake_clock_step(int64_t step_us);

#endif
