// Parses the named columns of the CSV on standard input and drops them: what stream.py compares
// with.

#include <algorithm>
#include <iostream>

#include "expfam/data.h"

int main(int argc, char** argv) {
  const auto data = expfam::stream_csv("-");
  const std::vector<std::string> names = data->names();
  std::vector<expfam::ColumnRequest> requests;
  for (const char* name : std::span(argv + 1, argc - 1)) {
    requests.push_back({std::size_t(std::ranges::find(names, name) - names.begin())});
  }
  std::size_t rows = 0;
  data->read_batches(requests, {}, [&](const expfam::Columns& batch) { rows += batch.rows; });
  std::cout << rows << '\n';
}
