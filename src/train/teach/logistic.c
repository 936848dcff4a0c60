#include "train/teach/logistic.h"

enum { LANES = 8, TRUSTING_ROUNDS = 3 };

static const double weight_precision = 0.1;
/* Keeps a Newton step short where the fit is sure of an example, and wrong. */
static const float least_curvature = 0.02F;

float ws_traits_dot(const ws_traits *a, const ws_traits *b)
{
    float lanes[LANES] = {0}, sum = 0;
    for (int i = 0; i < WS_TRAITS; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += a->values[i + lane] * b->values[i + lane];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void add_scaled(ws_traits *restrict sum, const ws_traits *restrict traits, float factor)
{
    for (int i = 0; i < WS_TRAITS; i++)
        sum->values[i] += factor * traits->values[i];
}

ws_traits ws_traits_times(const ws_trait_matrix *symmetric, const ws_traits *traits)
{
    ws_traits product = {{0}};
    for (int i = 0; i < WS_TRAITS; i++)
        add_scaled(&product, &symmetric->rows[i], traits->values[i]);
    return product;
}

void ws_traits_add_square(ws_trait_matrix *sum, const ws_traits *traits, float weight)
{
    for (int i = 0; i < WS_TRAITS; i++)
        add_scaled(&sum->rows[i], traits, weight * traits->values[i]);
}

/* Gauss and Jordan's method, in place. The matrix is positive definite, so it needs no pivoting. */
static void invert(ws_trait_matrix *m)
{
    for (int i = 0; i < WS_TRAITS; i++) {
        ws_traits pivot = m->rows[i];
        const float scale = 1 / pivot.values[i];
        pivot.values[i] = 1;
        for (int row = 0; row < WS_TRAITS; row++) {
            const float factor = m->rows[row].values[i];
            m->rows[row].values[i] = 0;
            add_scaled(&m->rows[row], &pivot, -factor * scale);
        }
        m->rows[i] = (ws_traits){{0}};
        add_scaled(&m->rows[i], &pivot, scale);
    }
}

static float belief_of(const ws_trait_example *example, float probability)
{
    const float yes = probability * example->chance[1], no = (1 - probability) * example->chance[0];
    return yes + no > 0 ? yes / (yes + no) : example->target;
}

float ws_logistic_belief(const ws_logistic *fit, const ws_trait_example *example)
{
    return belief_of(example, ws_sigmoid(ws_traits_dot(&fit->weights, example->traits)));
}

void ws_logistic_fit(const ws_example_set *examples, int rounds, ws_logistic *fit)
{
    fit->weights = (ws_traits){{0}};
    for (int round = 0; round < rounds; round++) {
        ws_traits slope = {{0}};
        add_scaled(&slope, &fit->weights, (float)-weight_precision);
        for (int i = 0; i < WS_TRAITS; i++) {
            fit->covariance.rows[i] = (ws_traits){{0}};
            fit->covariance.rows[i].values[i] = (float)weight_precision;
        }
        for (int i = 0; i < examples->count; i++) {
            const ws_trait_example *example = &examples->items[i];
            const float p = ws_sigmoid(ws_traits_dot(&fit->weights, example->traits));
            const float target = round < TRUSTING_ROUNDS ? example->target : belief_of(example, p);
            add_scaled(&slope, example->traits, example->weight * (target - p));
            ws_traits_add_square(&fit->covariance, example->traits,
                                 example->weight * (p * (1 - p) + least_curvature));
        }
        invert(&fit->covariance);
        const ws_traits step = ws_traits_times(&fit->covariance, &slope);
        add_scaled(&fit->weights, &step, 1);
    }
}

float ws_logistic_probability(const ws_logistic *fit, const ws_traits *traits)
{
    const ws_traits spread = ws_traits_times(&fit->covariance, traits);
    const float variance = fmaxf(ws_traits_dot(&spread, traits), 0);
    return ws_sigmoid(ws_traits_dot(&fit->weights, traits) / sqrtf(1 + (float)M_PI / 8 * variance));
}
