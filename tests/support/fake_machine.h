/* A small machine on fake devices, from within a machine_test. Its camera sees 320 x 240 mm of grey soil.
 * Tool 1 passes over one endless red weed, tool 2 over a small one every 256 mm, and tool 3 over green crop.
 */
#ifndef WS_TESTS_FAKE_MACHINE_H
#define WS_TESTS_FAKE_MACHINE_H

#include "support/fake_clock.h"
#include "support/fake_kernel.h"
#include "support/program.h"

/* Lines of the header. Tool 3 is active low. */
enum { TOOL_1 = 27, TOOL_2 = 22, TOOL_3 = 23, STOP_LINE = 26, BEAT_LINE = 13, BUTTON_LINE = 16 };
enum { MACHINE_ROWS_PER_FRAME = 12, MACHINE_MM_S = MACHINE_ROWS_PER_FRAME * 2 * 30 };

extern fake_kernel *kernel;
#define HEADER_LINE(number) (&kernel->lines[FAKE_HEADER][number])

/* Writes the kernel's file, the ground, the model and machine.ini, and starts the simulated clock, which the
 * second, for benchmarks, leaves out. Leaving kills a program that still runs. */
int machine_enter(void **state);
int machine_enter_real_time(void **state);
int machine_leave(void **state);
#define machine_test(test) cmocka_unit_test_setup_teardown(test, machine_enter, machine_leave)

/* Writes machine.ini again with more lines at its end, which is in [safety]. */
void machine_write(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Starts the real program in a process group of its own, after a line of shell such as "ulimit -f 4;". */
pid_t machine_start(const char *before, const char *options);
/* The same for another command than run, with a pipe to its standard input. */
pid_t machine_command(const char *before, const char *words, int *input);
/* Waits for the end, after sending a signal unless that is 0. Returns the exit status. */
int machine_end(int signal_number);

/* NULL, or what plays the sensors' part: it is called every millisecond or so while a test waits. */
extern void (*machine_tick)(void);
void machine_pause(double seconds);
/* These fail the test after a minute of real time, which only a hang takes. They wait for a level, for a
 * number of edges, for words on standard error, and for any condition. */
void machine_await_line(int line, bool high);
void machine_await_edges(int line, int edges);
void machine_await_words(const char *words);
#define MACHINE_AWAIT(condition)                                                                             \
    for (const double since_s = machine_real_s(); !(condition);)                                             \
    machine_wait_on(since_s, #condition)
double machine_real_s(void);
void machine_wait_on(double since_s, const char *what);
/* Arms the program, once, and waits until tool 1 is on. */
void machine_fire(void);

/* The far end of a new serial port, to which `link` leads. */
int open_serial_port(const char *link);
/* Adds the $, the checksum and the line's end. The text holds until the next call. */
const char *nmea_sentence(const char *body);
void send_nmea(int port, const char *body);
int free_udp_port(void);
/* An AgOpenGPS message of 64 sections, over loopback. */
void send_sections(int port, uint64_t sections);

#endif
