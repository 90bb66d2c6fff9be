#pragma once

// The vector functions of this folder, for code that works on doubles. The -inl.h files say what
// each one is.

#include <span>

namespace expfam {

double deviance_part(double x, double m);
double exp_excess(double x);
double log_gamma(double x);
double log_gamma_rest(double x);
double log_gamma_step(double x, double step);
double digamma_gap(double x);
double digamma_step(double x, double step);
double trigamma_gap(double x);
double shape_divergence(double a, double b);

/// In place.
void exp_each(std::span<double> x);
void log_each(std::span<double> x);
void log1p_each(std::span<double> x);
void sin_each(std::span<double> x);
void sqrt_each(std::span<double> x);

}  // namespace expfam
