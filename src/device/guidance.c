#include "device/guidance.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define JOB_STALE_S 0.5 /* its messages come five or ten times a second */
#define PATIENCE_S 3.0

ws_status ws_guidance_open(ws_guidance *guidance, const struct sockaddr_in *address,
                           const ws_agio_settings *settings, double now_s, ws_error *err)
{
    *guidance = (ws_guidance){.settings = *settings,
                              .fd = -1,
                              .on_loopback = ntohl(address->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET,
                              .opened_s = now_s,
                              .heard_s = -INFINITY,
                              .job_s = -INFINITY,
                              .all_sections_s = -INFINITY};
    if (address->sin_port == 0)
        return WS_OK;
    const int fd = guidance->fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, IPPROTO_IP, IP_PKTINFO, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)address, sizeof *address) == 0)
        return WS_OK;
    const int code = errno;
    char host[INET_ADDRSTRLEN];
    return WS_FAIL(err, WS_ERR_IO, "cannot listen for AgOpenGPS on %s:%d: %s",
                   inet_ntop(AF_INET, &address->sin_addr, host, sizeof host), ntohs(address->sin_port),
                   strerror(code));
}

void ws_guidance_close(ws_guidance *guidance)
{
    if (guidance->fd >= 0)
        close(guidance->fd);
    guidance->fd = -1;
}

/* The message of 16 sections is heeded only where the one of 64 does not come, as the two may disagree. */
static void take_sections(ws_guidance *g, const ws_sections *sections, double now_s)
{
    if (sections->known == UINT64_MAX)
        g->all_sections_s = now_s;
    else if (now_s - g->all_sections_s < JOB_STALE_S / 2)
        return;
    if (now_s - g->job_s > JOB_STALE_S)
        g->told = 0;
    for (int i = 0; i < WS_MAX_SECTIONS; i++) {
        if (!((sections->on ^ g->told) >> i & 1))
            continue;
        if (sections->on >> i & 1) {
            g->delays[i].opens_s = now_s + g->settings.on_ahead_ms / 1000;
        } else {
            g->delays[i].was_open_s = g->delays[i].opens_s;
            g->delays[i].stays_open_s = now_s + g->settings.off_ahead_ms / 1000;
        }
    }
    g->told = sections->on;
    g->job_s = now_s;
}

/* The address at which this computer got the datagram, also if that was a broadcast. */
static struct in_addr own_address(struct msghdr *message)
{
    struct in_pktinfo info = {0};
    const struct cmsghdr *part = CMSG_FIRSTHDR(message);
    if (part && part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO)
        memcpy(&info, CMSG_DATA(part), sizeof info);
    return info.ipi_spec_dst;
}

bool ws_guidance_receive(ws_guidance *guidance, double now_s)
{
    uint8_t datagram[512], answer[WS_AGIO_ANSWER_BYTES];
    _Alignas(struct cmsghdr) char about[CMSG_SPACE(sizeof(struct in_pktinfo))];
    struct sockaddr_in sender = {0};
    struct msghdr message = {.msg_name = &sender,
                             .msg_namelen = sizeof sender,
                             .msg_iov = &(struct iovec){datagram, sizeof datagram},
                             .msg_iovlen = 1,
                             .msg_control = about,
                             .msg_controllen = sizeof about};
    const ssize_t size = recvmsg(guidance->fd, &message, 0);
    if (size <= 0)
        return false;
    const ws_agio_module module = {ws_guidance_sections(guidance, now_s), ntohl(own_address(&message).s_addr),
                                   ntohl(sender.sin_addr.s_addr)};
    const size_t answer_size = ws_agio_answer(datagram, (size_t)size, &module, answer);
    sender.sin_port = htons((uint16_t)guidance->settings.reply_port);
    if (answer_size > 0)
        sendto(guidance->fd, answer, answer_size, 0, (const struct sockaddr *)&sender, sizeof sender);
    ws_sections sections;
    if (!ws_agopengps_parse(datagram, (size_t)size, &sections))
        return false;
    guidance->heard_s = now_s;
    if (sections.known)
        take_sections(guidance, &sections, now_s);
    return true;
}

uint64_t ws_guidance_sections(const ws_guidance *guidance, double now_s)
{
    const ws_guidance *g = guidance;
    uint64_t open = 0;
    for (int i = 0; i < WS_MAX_SECTIONS && now_s - g->job_s <= JOB_STALE_S; i++)
        open |= (uint64_t)(((g->told >> i & 1) && now_s >= g->delays[i].opens_s) ||
                           (now_s >= g->delays[i].was_open_s && now_s < g->delays[i].stays_open_s))
                << i;
    return open;
}

uint64_t ws_guidance_warnings(const ws_guidance *guidance, double now_s)
{
    const ws_guidance *g = guidance;
    uint64_t warnings = 0;
    ws_warnings_set(&warnings, WS_WARNING_NO_JOB,
                    now_s - g->heard_s < JOB_STALE_S &&
                        g->heard_s - fmax(g->job_s, g->opened_s + PATIENCE_S) > JOB_STALE_S);
    ws_warnings_set(&warnings, WS_WARNING_GUIDANCE_UNHEARD,
                    g->fd >= 0 && g->on_loopback && isinf(g->heard_s) && now_s - g->opened_s > PATIENCE_S);
    return warnings;
}
