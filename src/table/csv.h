#pragma once

#include <memory>
#include <string>

#include "base/file.h"
#include "expfam/data.h"

namespace expfam {

/// The table in `text`. `label` names it in messages.
std::unique_ptr<Data> open_csv(Bytes text, std::string label, const CsvOptions& options);

/// For one call of `read_batches`.
std::unique_ptr<Data> open_csv_stream(Source source, std::string label, const CsvOptions& options);

}  // namespace expfam
