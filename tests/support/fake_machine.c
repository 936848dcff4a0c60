#include "support/fake_machine.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "support/colour_model.h"

#define PATIENCE_S 60

enum { GROUND_ROWS = 2048 };

fake_kernel *kernel;
void (*machine_tick)(void);
static pid_t process;

static double grain(int x, int y, int size)
{
    ws_random random =
        ws_random_stream((uint64_t)size, (uint64_t)(y / size) * FAKE_WIDTH + (uint64_t)(x / size));
    return ws_random_uniform(&random, -1, 1);
}

static void write_ground(void)
{
    static uint8_t ground[GROUND_ROWS][FAKE_WIDTH][2];
    for (int y = 0; y < GROUND_ROWS; y++)
        for (int x = 0; x < FAKE_WIDTH; x++) {
            const bool weed = abs(x - 30) < 10 || (abs(x - 80) < 10 && y % 128 < 20),
                       crop = abs(x - 130) < 10;
            const int u = weed ? 100 : crop ? 75 : 128, v = weed ? 215 : crop ? 65 : 128;
            ground[y][x][0] =
                (uint8_t)(110 + 20 * grain(x, y, 1) + 20 * grain(x, y, 3) + 20 * grain(x, y, 8));
            ground[y][x][1] = (uint8_t)(x % 2 ? v : u);
        }
    assert_ok(ws_file_write(FAKE_GROUND_FILE, ground, sizeof ground, WS_FILE_REMAKEABLE, &test_error));
}

void machine_write(const char *format, ...)
{
    FILE *file = fopen("machine.ini", "we");
    assert_non_null(file);
    fputs(
        "[machine]\nmode = in-crop\ncrop = green things\nmodel = colour.onnx\ncrop_height = 10 mm\n"
        "outputs = gpio\n"
        "[camera]\nsource = v4l2\npath = /dev/video0\nsize = 160x120\nheight = 400 mm\nview_width = 320 mm\n"
        "latency = 0 ms\n"
        "[tools]\nkind = nozzle\nx = -100, 0 mm\ndistance = 200 mm\nwidth = 40 mm\npins = pin 13, pin 15\n"
        "active_low = no\nsections = 1, 2\n"
        "[tool]\nkind = hoe\nx = 100 mm\ndistance = 300 mm\nwidth = 40 mm\npins = pin 16\nactive_low = yes\n"
        "sections = 2\n"
        "[safety]\nemergency_stop = GPIO26\nheartbeat = GPIO13\narm_button = GPIO16\n",
        file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    assert_int_equal(fclose(file), 0);
}

int machine_enter_real_time(void **state)
{
    if (scratch_enter(state) != 0)
        return -1;
    const int fd = open(FAKE_KERNEL_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    assert_int_equal(ftruncate(fd, sizeof *kernel), 0);
    kernel = mmap(NULL, sizeof *kernel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    assert_true(kernel != MAP_FAILED);
    kernel->rows_per_frame = MACHINE_ROWS_PER_FRAME;
    kernel->automatic_white = 1;
    HEADER_LINE(BUTTON_LINE)->high = true;
    HEADER_LINE(TOOL_3)->high = true;
    machine_tick = NULL;
    write_ground();
    colour_model_write("colour.onnx");
    machine_write("\n");
    return mkfifo(FAKE_EDGES_FILE, 0644);
}

int machine_enter(void **state)
{
    setenv(FAKE_CLOCK_VARIABLE, fake_clock_start(true), 1);
    return machine_enter_real_time(state);
}

int machine_leave(void **state)
{
    if (process > 0)
        machine_end(SIGKILL);
    munmap(kernel, sizeof *kernel);
    return scratch_leave(state);
}

pid_t machine_command(const char *before, const char *words, int *input)
{
    char line[1024];
    snprintf(line, sizeof line,
             "%s ASAN_OPTIONS=verify_asan_link_order=0:handle_segv=0 LD_PRELOAD=$0/tests/libfake_kernel.so "
             "exec setsid weedsight %s --threads 1 --json",
             before, words);
    write_text(".stderr", "");
    process = program_start(line, input);
    return process;
}

pid_t machine_start(const char *before, const char *options)
{
    char words[512];
    snprintf(words, sizeof words, "run machine.ini --port 0 %s", options);
    int input = -1;
    machine_command(before, words, &input);
    close(input);
    return process;
}

int machine_end(int signal_number)
{
    const pid_t ended = process;
    process = 0;
    kill(ended, signal_number);
    return program_wait(ended);
}

void machine_pause(double seconds)
{
    const double until_s = ws_clock_s() + seconds;
    do {
        if (machine_tick)
            machine_tick();
        usleep(1000);
    } while (ws_clock_s() < until_s);
}

double machine_real_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec;
}

void machine_wait_on(double since_s, const char *what)
{
    if (machine_real_s() - since_s > PATIENCE_S)
        fail_msg("waited in vain for %s; the program said: %s", what,
                 file_exists(".stderr") ? read_text(".stderr") : "");
    machine_pause(0.002);
}

void machine_await_line(int line, bool high)
{
    MACHINE_AWAIT(HEADER_LINE(line)->high == high);
}

void machine_await_edges(int line, int edges)
{
    MACHINE_AWAIT(HEADER_LINE(line)->edges >= edges);
}

static bool has_said(const char *words)
{
    char *text = read_text(".stderr");
    const bool said = strstr(text, words);
    free(text);
    return said;
}

void machine_await_words(const char *words)
{
    for (const double start_s = machine_real_s(); !has_said(words);)
        machine_wait_on(start_s, words);
}

void machine_fire(void)
{
    machine_await_words("SIGUSR1");
    machine_pause(0.2); /* in which the camera and the guidance system are heard */
    const int edges = HEADER_LINE(TOOL_1)->edges;
    kill(process, SIGUSR1);
    machine_await_edges(TOOL_1, edges + 1);
}

int open_serial_port(const char *link)
{
    const int port = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    assert_true(port >= 0 && grantpt(port) == 0 && unlockpt(port) == 0);
    unlink(link);
    assert_int_equal(symlink(ptsname(port), link), 0);
    return port;
}

const char *nmea_sentence(const char *body)
{
    static char sentence[256];
    int sum = 0;
    for (const char *at = body; *at; at++)
        sum ^= *at;
    snprintf(sentence, sizeof sentence, "$%s*%02X\r\n", body, sum);
    return sentence;
}

void send_nmea(int port, const char *body)
{
    dprintf(port, "%s", nmea_sentence(body));
}

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int free_udp_port(void)
{
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    close(fd);
    return ntohs(address.sin_port);
}

void send_sections(int port, uint64_t sections)
{
    uint8_t message[16] = {0x80, 0x81, 0x7F, 0xE5, 10};
    for (int i = 0; i < 8; i++)
        message[5 + i] = (uint8_t)(sections >> 8 * i);
    for (int i = 2; i < 15; i++)
        message[15] += message[i];
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    const struct sockaddr_in address = loopback(port);
    assert_int_equal(
        sendto(fd, message, sizeof message, 0, (const struct sockaddr *)&address, sizeof address),
        sizeof message);
    close(fd);
}
