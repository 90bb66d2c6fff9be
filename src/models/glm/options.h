#pragma once

// What a fit's options ask for.

#include "expfam/glm.h"
#include "models/glm/regression.h"

namespace expfam {

/// Refuses options that make no sense, or do not go together. `clustered` and `sampled` are for
/// arrays.
Regression regression_of(const FitOptions& options, bool clustered = false, bool sampled = false);

/// "model", "hc0" to "hc3"; with clusters "hc0" by default, or "hc1"; or "survey".
std::string choose_vcov(const FitOptions& options, bool clustered, bool sampled);

/// "path", "cv" or "cv1se"; else empty.
std::string_view lambda_word(const FitOptions& options);
bool is_penalised(const FitOptions& options);
bool is_cross_validated(const FitOptions& options);

bool is_bayesian(const FitOptions& options);
bool gives_draws(const std::string& method);

}  // namespace expfam
