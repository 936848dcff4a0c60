#include "base/ranks.h"

#include <unistd.h>

bool ws_ranks_lead(const ws_ranks *ranks)
{
    return !ranks || ranks->rank == 0;
}

int ws_ranks_count(const ws_ranks *ranks)
{
    return ranks ? ranks->count : 1;
}

ws_status ws_ranks_share(const ws_ranks *ranks, void *bytes, size_t size, ws_error *err)
{
    if (ws_ranks_count(ranks) == 1)
        return WS_OK;
    WS_TRY(ranks->agree(WS_OK, err));
    ranks->broadcast(bytes, size);
    return WS_OK;
}

ws_status ws_ranks_check_file(const ws_ranks *ranks, const char *path, ws_error *err)
{
    if (ws_ranks_count(ranks) == 1)
        return WS_OK;
    WS_TRY(ranks->agree(WS_OK, err));
    if (access(path, F_OK) != 0)
        return WS_FAIL(err, WS_ERR_IO,
                       "%s: the first rank made this, but it is not here; write to a folder that all the "
                       "computers share",
                       path);
    return WS_OK;
}

ws_status ws_ranks_scatter(const ws_ranks *ranks, const ws_rank_tasks *job, ws_error *err)
{
    if (ws_ranks_count(ranks) == 1) {
        for (int task = 0; task < job->tasks; task++)
            WS_TRY(job->work(job->context, task, err));
        return WS_OK;
    }
    WS_TRY(ranks->agree(WS_OK, err));
    return ranks->agree(ranks->scatter(job, err), err);
}

ws_status ws_ranks_post(const ws_ranks *ranks, const ws_rank_tasks *job, const void *bytes, size_t size,
                        ws_error *err)
{
    return ws_ranks_count(ranks) == 1 ? job->receive(job->context, bytes, size, err)
                                      : ranks->post(bytes, size, err);
}
