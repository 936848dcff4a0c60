#include "train/loss.h"

#include <math.h>

enum { CLASSES = WS_CLASS_COUNT };

typedef struct ws_loss_sums sums;

typedef struct batch {
    ws_loss_image *images;
    int count, cells;
    const float *class_weights;
    sums total;
} batch;

typedef struct target {
    float share[CLASSES];   /* t */
    float labelled, weight; /* m and w */
} target;

static target target_of(const batch *work, const ws_loss_image *image, int cell)
{
    target result = {0};
    for (int c = 0; c < CLASSES; c++) {
        result.share[c] = image->areas[c * work->cells + cell];
        result.labelled += result.share[c];
        result.weight += result.share[c] * work->class_weights[c];
    }
    const float scale = result.labelled > 0 ? 1 / result.labelled : 0;
    for (int c = 0; c < CLASSES; c++)
        result.share[c] *= scale;
    return result;
}

/* Leaves the probabilities in `gradient` for the second pass. */
static void forward(void *context, int index, int worker)
{
    (void)worker;
    const batch *work = context;
    ws_loss_image *image = &work->images[index];
    sums own = {0};
    for (int cell = 0; cell < work->cells; cell++) {
        float z[CLASSES];
        float top = -INFINITY;
        for (int c = 0; c < CLASSES; c++) {
            z[c] = image->logits[c * work->cells + cell];
            top = z[c] > top ? z[c] : top;
        }
        float powers[CLASSES];
        float total = 0;
        for (int c = 0; c < CLASSES; c++) {
            /* The floor keeps slow denormal numbers out of the backward pass. */
            powers[c] = expf(z[c] - top < -20 ? -20 : z[c] - top);
            total += powers[c];
        }
        const float log_total = top + logf(total);
        const target t = target_of(work, image, cell);
        for (int c = 0; c < CLASSES; c++) {
            const float p = powers[c] / total;
            image->gradient[c * work->cells + cell] = p;
            own.entropy += t.weight * t.share[c] * (log_total - z[c]);
            own.overlap[c] += t.labelled * p * t.share[c];
            own.size[c] += t.labelled * (p * p + t.share[c] * t.share[c]);
        }
        own.weight += t.weight;
        const float plants = t.labelled * (t.share[WS_CROP] + t.share[WS_WEED]);
        if (plants > 0) {
            const float log_plants =
                fmaxf(z[WS_CROP], z[WS_WEED]) + log1pf(expf(-fabsf(z[WS_CROP] - z[WS_WEED])));
            own.kind += plants * log_plants -
                        t.labelled * (t.share[WS_CROP] * z[WS_CROP] + t.share[WS_WEED] * z[WS_WEED]);
            own.plants += plants;
        }
    }
    image->sums = own;
}

static double dice(const sums *total, int c)
{
    return (2 * total->overlap[c] + 1) / (total->size[c] + 1);
}

static double kind_weight(const batch *work, const sums *own)
{
    return 1 / (work->count * (own->plants + work->cells / 20.0));
}

static void backward(void *context, int index, int worker)
{
    (void)worker;
    const batch *work = context;
    ws_loss_image *image = &work->images[index];
    const float per_weight = (float)(1 / (work->total.weight + 1));
    const float per_plant = (float)kind_weight(work, &image->sums);
    /* The Dice term's slope is d/dp = m * (by_p * p - by_t * t). */
    float by_p[CLASSES];
    float by_t[CLASSES];
    for (int c = 0; c < CLASSES; c++) {
        by_t[c] = (float)(2 / (CLASSES * (work->total.size[c] + 1)));
        by_p[c] = by_t[c] * (float)dice(&work->total, c);
    }
    for (int cell = 0; cell < work->cells; cell++) {
        const target t = target_of(work, image, cell);
        float p[CLASSES];
        float slope[CLASSES];
        float mean_slope = 0;
        for (int c = 0; c < CLASSES; c++) {
            p[c] = image->gradient[c * work->cells + cell];
            slope[c] = t.labelled * (by_p[c] * p[c] - by_t[c] * t.share[c]);
            mean_slope += p[c] * slope[c];
        }
        for (int c = 0; c < CLASSES; c++)
            image->gradient[c * work->cells + cell] =
                t.weight * per_weight * (p[c] - t.share[c]) + p[c] * (slope[c] - mean_slope);
        const float towards_weed = per_plant * t.labelled *
                                   (p[WS_WEED] * t.share[WS_CROP] - p[WS_CROP] * t.share[WS_WEED]) /
                                   (p[WS_CROP] + p[WS_WEED]);
        image->gradient[WS_WEED * work->cells + cell] += towards_weed;
        image->gradient[WS_CROP * work->cells + cell] -= towards_weed;
    }
}

double ws_segmentation_loss(ws_loss_image *images, int count, int cells,
                            const float class_weights[WS_CLASS_COUNT], ws_pool *pool)
{
    batch work = {.images = images, .count = count, .cells = cells, .class_weights = class_weights};
    ws_pool_run(pool, count, forward, &work);
    for (int i = 0; i < count; i++) {
        work.total.entropy += images[i].sums.entropy;
        work.total.weight += images[i].sums.weight;
        for (int c = 0; c < CLASSES; c++) {
            work.total.overlap[c] += images[i].sums.overlap[c];
            work.total.size[c] += images[i].sums.size[c];
        }
    }
    ws_pool_run(pool, count, backward, &work);
    double loss = work.total.entropy / (work.total.weight + 1);
    for (int c = 0; c < CLASSES; c++)
        loss += (1 - dice(&work.total, c)) / CLASSES;
    for (int i = 0; i < count; i++)
        loss += images[i].sums.kind * kind_weight(&work, &images[i].sums);
    return loss;
}
