#pragma once

#include "expfam/control.h"
#include "expfam/data.h"
#include "expfam/error.h"
#include "expfam/family.h"
#include "expfam/glm.h"
