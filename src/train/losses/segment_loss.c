#include "train/losses/segment_loss.h"

#include <string.h>

typedef struct loss_job {
    ws_loss_image *images;
    ws_loss_batch batch;
    double total[WS_LOSS_SUMS];
} loss_job;

static void forward(void *context, int index, int worker)
{
    (void)worker;
    const loss_job *work = context;
    const ws_loss_batch batch = work->batch;
    ws_loss_image *image = &work->images[index];
    double sums[WS_LOSS_SUMS] = {0};
    for (int cell = 0; cell < batch.cells; cell++)
        ws_cell_forward(&batch, image->logits + cell, image->areas + cell, image->gradient + cell, sums);
    memcpy(image->sums, sums, sizeof sums);
}

static void backward(void *context, int index, int worker)
{
    (void)worker;
    const loss_job *work = context;
    const ws_loss_batch batch = work->batch;
    const ws_loss_image *image = &work->images[index];
    const ws_loss_slopes slopes = ws_loss_slopes_of(&batch, work->total, image->sums);
    for (int cell = 0; cell < batch.cells; cell++)
        ws_cell_backward(&batch, &slopes, image->areas + cell, image->gradient + cell);
}

double ws_segmentation_loss(ws_loss_image *images, int count, int cells,
                            const float class_weights[WS_CLASS_COUNT], ws_pool *pool)
{
    loss_job work = {.images = images, .batch = {.images = count, .cells = cells}};
    memcpy(work.batch.class_weights, class_weights, sizeof work.batch.class_weights);
    ws_pool_run(pool, count, forward, &work);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < WS_LOSS_SUMS; k++)
            work.total[k] += images[i].sums[k];
    ws_pool_run(pool, count, backward, &work);
    double loss = 0;
    for (int i = 0; i < count; i++)
        loss += ws_loss_share(&work.batch, work.total, images[i].sums);
    return loss;
}
