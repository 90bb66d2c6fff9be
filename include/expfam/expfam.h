#pragma once

#include "expfam/anova.h"
#include "expfam/control.h"
#include "expfam/data.h"
#include "expfam/distribution.h"
#include "expfam/divergence.h"
#include "expfam/error.h"
#include "expfam/estimate.h"
#include "expfam/glm.h"
#include "expfam/maxent.h"
#include "expfam/scalar_family.h"
#include "expfam/score.h"
#include "expfam/update.h"
