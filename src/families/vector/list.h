#pragma once

// The families that have a vector or a matrix among their parameters. They work on blocks of
// points, and get their speed from the scalar families that they are built of.

#include "expfam/family.h"

namespace expfam {

const Family* make_categorical();
const Family* make_dirichlet();
const Family* make_dirichletmultinomial();
const Family* make_invwishart();
const Family* make_multinomial();
const Family* make_mvnormal();
const Family* make_mvstudentt();
const Family* make_normalgamma();
const Family* make_normalinvwishart();
const Family* make_vmf();
const Family* make_wishart();

}  // namespace expfam
