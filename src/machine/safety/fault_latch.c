#include "machine/safety/fault_latch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define HEADING "weedsight state 1\n"
#define FAULT HEADING "fault: "

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void read_fault(int fd, char *fault, size_t size)
{
    char text[WS_LATCH_BYTES + 1] = "";
    if (pread(fd, text, WS_LATCH_BYTES, 0) > 0 && starts_with(text, HEADING "clear\n"))
        return;
    if (starts_with(text, HEADING "armed\n"))
        snprintf(fault, size, "the last run crashed, was killed or lost power while it was armed");
    else if (starts_with(text, FAULT) && text[strlen(FAULT)] > ' ')
        snprintf(fault, size, "%.*s", (int)strcspn(text + strlen(FAULT), "\n"), text + strlen(FAULT));
    else
        snprintf(fault, size, "the state file is empty or damaged, so how the last run ended is not known");
}

ws_status ws_latch_open(ws_latch *latch, const char *path, char *fault, size_t size, ws_error *err)
{
    const bool is_new = !ws_is_file(path);
    *latch = (ws_latch){.path = path, .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644)};
    *fault = 0;
    if (latch->fd < 0)
        return WS_OK;
    if (!ws_try_lock(latch->fd))
        return WS_FAIL(err, WS_ERR_IO, "%s: another weedsight is running this machine; end that first", path);
    if (is_new)
        ws_sync_folder(ws_path_folder(path).text);
    else
        read_fault(latch->fd, fault, size);
    return WS_OK;
}

void ws_latch_close(ws_latch *latch)
{
    if (latch->path && latch->fd >= 0)
        close(latch->fd);
    *latch = (ws_latch){0};
}

ws_status ws_latch_write(ws_latch *latch, bool armed, const char *fault, ws_error *err)
{
    char text[WS_LATCH_BYTES];
    const int length = snprintf(text, sizeof text, "%s%.400s\n",
                                *fault  ? FAULT
                                : armed ? HEADING "armed"
                                        : HEADING "clear",
                                fault);
    memset(text + length, ' ', sizeof text - (size_t)length);
    if (memcmp(text, latch->written, sizeof text) == 0)
        return WS_OK;
    latch->written[0] = 0;
    if (latch->fd < 0 || pwrite(latch->fd, text, sizeof text, 0) != (ssize_t)sizeof text ||
        fdatasync(latch->fd) != 0)
        return WS_FAIL(
            err, WS_ERR_IO,
            "%s cannot be written, so the machine will not arm by itself; free some space, or choose "
            "another 'state_file' under [safety]",
            latch->path);
    memcpy(latch->written, text, sizeof text);
    return WS_OK;
}
