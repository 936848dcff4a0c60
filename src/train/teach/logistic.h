/* Logistic regression on a plant's traits, which also knows how sure it is (Laplace's approximation). */
#ifndef WS_TRAIN_TEACH_LOGISTIC_H
#define WS_TRAIN_TEACH_LOGISTIC_H

#include <math.h>

/* The last two are the size of the plant's clump and a constant. The squares add up to about 1. */
enum { WS_TRAITS = 56 };

typedef struct ws_traits {
    float values[WS_TRAITS];
} ws_traits;

typedef struct ws_trait_matrix {
    ws_traits rows[WS_TRAITS];
} ws_trait_matrix;

typedef struct ws_trait_example {
    const ws_traits *traits;
    float target, weight;
    /* If not 0, `target` is a label that errs: these are its chances where the truth is no, and yes. */
    float chance[2];
} ws_trait_example;

typedef struct ws_example_set {
    ws_trait_example *items;
    int count;
} ws_example_set;

typedef struct ws_logistic {
    ws_traits weights;
    ws_trait_matrix covariance; /* of the weights */
} ws_logistic;

static inline float ws_sigmoid(float logit)
{
    return 1 / (1 + expf(logit < -30 ? 30 : -logit));
}

float ws_traits_dot(const ws_traits *a, const ws_traits *b);
ws_traits ws_traits_times(const ws_trait_matrix *symmetric, const ws_traits *traits);
/* Adds weight * traits * traits'. */
void ws_traits_add_square(ws_trait_matrix *sum, const ws_traits *traits, float weight);

/* The first rounds take every label at its word, and the later ones weigh it against the fit so far. */
void ws_logistic_fit(const ws_example_set *examples, int rounds, ws_logistic *fit);
/* The probability of yes, drawn towards a half where the examples say little about such traits. */
float ws_logistic_probability(const ws_logistic *fit, const ws_traits *traits);
/* The probability of yes for an example, given both the fit and its own label. */
float ws_logistic_belief(const ws_logistic *fit, const ws_trait_example *example);

#endif
