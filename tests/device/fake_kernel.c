/* Takes the C library's place for the few calls that reach a GPIO chip or a camera. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "device/fake_devices.h"

enum { MOST_FDS = 256 };

static fake_device devices[MOST_FDS];

fake_device *fake_device_at(int fd)
{
    return fd >= 0 && fd < MOST_FDS ? &devices[fd] : NULL;
}

static fake_kernel *map_kernel(void)
{
    const int fd = openat(AT_FDCWD, FAKE_KERNEL_FILE, O_RDWR | O_CLOEXEC);
    void *kernel = mmap(NULL, sizeof(fake_kernel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return kernel == MAP_FAILED ? NULL : kernel;
}

static int number_after(const char *path, const char *start)
{
    return strncmp(path, start, strlen(start)) == 0 ? (int)strtol(path + strlen(start), NULL, 10) : -1;
}

static int fail(int code)
{
    errno = code;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

/* A timer makes a descriptor that can be polled for frames. */
int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const int chip = number_after(path, "/dev/gpiochip"), camera = number_after(path, "/dev/video");
    /* ThreadSanitizer must see descriptors come and go, or it takes their reuse for a race. */
    int (*real)(const char *, int, ...) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "open64");
    if (chip < 0 && camera < 0)
        return real(path, flags, mode);
    fake_kernel *kernel = chip < FAKE_CHIPS && camera <= 2 ? map_kernel() : NULL;
    if (!kernel || (camera >= 0 && kernel->camera_unplugged))
        return fail(ENOENT);
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | (flags & O_NONBLOCK));
    *fake_device_at(fd) = (fake_device){.ioctl = chip >= 0 ? fake_chip_ioctl : fake_camera_ioctl,
                                        .kernel = kernel,
                                        .number = chip >= 0 ? chip : camera};
    return fd;
}

/* The twins are expanders on an I2C bus. */
ssize_t readlink(const char *path, char *target, size_t size)
{
    const int chip = number_after(path, "/sys/bus/gpio/devices/gpiochip");
    if (chip < 0)
        return syscall(SYS_readlinkat, AT_FDCWD, path, target, size);
    return chip < FAKE_TWINS
               ? snprintf(target, size, "../../../devices/soc/i2c-1/1-002%d/gpiochip%d", chip, chip)
               : fail(ENOENT);
}

int close(int fd)
{
    if (fake_device_at(fd))
        fake_device_at(fd)->ioctl = NULL;
    int (*real)(int) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "close");
    return real(fd);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    fake_device *device = fake_device_at(fd);
    if (!device || !device->ioctl)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    const int code = device->ioctl(device, fd, (unsigned)request, argument);
    return code ? fail(code) : 0;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *(*real)(void *, size_t, int, int, int, off_t) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "mmap64");
    fake_device *device = fake_device_at(fd);
    if (!device || device->ioctl != fake_camera_ioctl)
        return real(address, size, protection, flags, fd, offset);
    if (protection != (PROT_READ | PROT_WRITE))
        return MAP_FAILED;
    return device->buffers[offset / FAKE_BUFFER_BYTES] =
               real(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int fdatasync(int fd)
{
    fake_kernel *kernel = map_kernel();
    if (kernel && kernel->keeps_synced) {
        char link[32], path[PATH_MAX] = "", copy[PATH_MAX + 16], synced[PATH_MAX + 16];
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, path, sizeof path - 1) < 0)
            return -1;
        snprintf(copy, sizeof copy, "%s.copy", path);
        snprintf(synced, sizeof synced, "%s.synced", path);
        const int from = open(path, O_RDONLY), to = open(copy, O_WRONLY | O_CREAT | O_TRUNC, 0644);
        sendfile(to, from, NULL, INT_MAX);
        close(from);
        close(to);
        rename(copy, synced);
    }
    return kernel ? munmap(kernel, sizeof *kernel) : 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
