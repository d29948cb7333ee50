#pragma once

// All that a program needs. Backends include bk/plugin/ instead.

#include "bk/backend.hpp"
#include "bk/compile.hpp"
#include "bk/device.hpp"
#include "bk/error.hpp"
#include "bk/io.hpp"
#include "bk/ops/correlate.hpp"
#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/fft.hpp"
#include "bk/ops/index.hpp"
#include "bk/ops/matmul.hpp"
#include "bk/ops/random.hpp"
#include "bk/ops/rearrange.hpp"
#include "bk/ops/reduce.hpp"
#include "bk/ops/scan.hpp"
#include "bk/ops/shape.hpp"
#include "bk/ops/sort.hpp"
#include "bk/ops/sparse.hpp"
#include "bk/settings.hpp"
#include "bk/tensor.hpp"
