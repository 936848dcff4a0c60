#include "device/camera_search.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/videodev2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/num.h"
#include "base/path.h"
#include "base/text.h"

enum { USUAL_WIDTH = 640, USUAL_HEIGHT = 480, USUAL_RATE = 30, MOST_DEVICES = 64, LARGEST_PX = 8192 };

/* The whole number that starts `text`, or 0 if that is no side of a picture. */
static int read_side(const char *text, char **end)
{
    const long side = strtol(text, end, 10);
    return side > 0 && side <= 2 * LARGEST_PX ? (int)side : 0;
}

/* A line such as "Modes: 'SRGGB10_CSI2P' : 2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]". */
static void consider_mode(const char *line, ws_source_settings *source, int *widest_crop)
{
    const char *bracket = strchr(line, '['), *slash = bracket ? strstr(bracket, ")/") : NULL, *size = bracket;
    if (!slash)
        return;
    while (size > line && strchr("0123456789x ", size[-1]))
        size--;
    char *end = NULL;
    const int width = read_side(size, &end), height = *end == 'x' ? read_side(end + 1, &end) : 0;
    const int crop = read_side(slash + 2, &end);
    if (strtol(bracket + 1, NULL, 10) < USUAL_RATE || width < USUAL_WIDTH || width > LARGEST_PX ||
        height < width / 4 || height > width || crop < *widest_crop ||
        (crop == *widest_crop && source->mode_width > 0 && width >= source->mode_width))
        return;
    *widest_crop = crop;
    source->mode_width = width;
    source->mode_height = height;
    /* Any other shape would be cut out of the view. */
    source->height = (USUAL_WIDTH * height / width + 1) / 2 * 2;
}

void ws_cameras_from_listing(char *listing, ws_found_cameras *found)
{
    ws_source_settings *source = NULL;
    int widest_crop = 0, line_number = 0;
    for (const char *line; (line = ws_next_line(&listing, &line_number));) {
        char *end = NULL;
        const long number = strtol(line, &end, 10);
        if (end == line || strncmp(end, " : ", 3) != 0) {
            if (source)
                consider_mode(line, source, &widest_crop);
            continue;
        }
        if (number < 0 || number >= WS_MOST_FOUND_CAMERAS || found->count == WS_MOST_FOUND_CAMERAS)
            return;
        ws_found_camera *camera = &found->items[found->count++];
        snprintf(camera->title, sizeof camera->title, "Pi camera %d (%.*s)", (int)number,
                 ws_min((int)strcspn(end + 3, " "), 32), end + 3);
        source = &camera->source;
        *source = (ws_source_settings){WS_SOURCE_RPICAM, .number = (int)number, .width = USUAL_WIDTH,
                                       .height = USUAL_HEIGHT, .frames_per_s = USUAL_RATE};
        widest_crop = 0;
    }
}

static void find_pi_cameras(ws_found_cameras *found)
{
    /* NOLINTNEXTLINE(cert-env33-c): no word of the command comes from outside */
    FILE *output = popen("timeout -s KILL 10 rpicam-vid --list-cameras </dev/null 2>&1", "re");
    if (!output)
        return;
    char listing[16384];
    listing[fread(listing, 1, sizeof listing - 1, output)] = 0;
    pclose(output);
    ws_cameras_from_listing(listing, found);
}

/* The numbers of /dev/video change between boots. The socket's name tells two cameras of one make apart. */
static void take_stable_path(ws_source_settings *source)
{
    glob_t links = {0};
    glob("/dev/v4l/by-path/*", 0, NULL, &links);
    ws_path target;
    for (size_t i = 0; i < links.gl_pathc; i++)
        if (realpath(links.gl_pathv[i], target.text) && strcmp(target.text, source->path) == 0)
            snprintf(source->path, sizeof source->path, "%s", links.gl_pathv[i]);
    globfree(&links);
}

/* Asked for the usual size, a driver answers with the nearest that it has. */
static bool describe_usb_camera(int fd, int number, ws_found_camera *camera)
{
    struct v4l2_capability about = {0};
    struct v4l2_format format = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
                                 .fmt.pix = {USUAL_WIDTH, USUAL_HEIGHT, .pixelformat = V4L2_PIX_FMT_YUYV}};
    const struct v4l2_pix_format *got = &format.fmt.pix;
    if (ioctl(fd, VIDIOC_QUERYCAP, &about) != 0 || strcmp((const char *)about.driver, "uvcvideo") != 0 ||
        !(about.device_caps & V4L2_CAP_VIDEO_CAPTURE) || ioctl(fd, VIDIOC_S_FMT, &format) != 0 ||
        (got->pixelformat != V4L2_PIX_FMT_YUYV && got->pixelformat != V4L2_PIX_FMT_MJPEG))
        return false;
    snprintf(camera->title, sizeof camera->title, "USB camera %d %.32s", number, (const char *)about.card);
    camera->source.width = (int)got->width;
    camera->source.height = (int)got->height;
    camera->source.format = got->pixelformat == V4L2_PIX_FMT_MJPEG ? WS_V4L2_MJPEG : WS_V4L2_YUYV;
    take_stable_path(&camera->source);
    return true;
}

void ws_cameras_find(ws_found_cameras *found)
{
    find_pi_cameras(found);
    for (int number = 0; number < MOST_DEVICES && found->count < WS_MOST_FOUND_CAMERAS; number++) {
        ws_found_camera *camera = &found->items[found->count];
        camera->source = (ws_source_settings){WS_SOURCE_V4L2, .frames_per_s = USUAL_RATE};
        snprintf(camera->source.path, sizeof camera->source.path, "/dev/video%d", number);
        const int fd = open(camera->source.path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            continue;
        found->count += describe_usb_camera(fd, number, camera);
        close(fd);
    }
}
