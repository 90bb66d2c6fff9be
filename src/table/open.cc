#include "table/open.h"

#include <array>

#include "base/text.h"
#include "table/csv.h"

namespace expfam {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  const char* name;
};

constexpr std::array kCodecs{Signature{"\x1f\x8b", "gzip"}, Signature{"\x28\xb5\x2f\xfd", "zstd"}};
constexpr std::array kFormats{Signature{"PAR1\x15", "parquet"}, Signature{"ARROW1\0"sv, "ipc-file"},
                              Signature{"\xff\xff\xff\xff", "ipc-stream"}};

template <class Action>
auto blaming(const std::string& label, const Action& action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    refuse("cannot read {}, which may be damaged or cut short: {}", label, printable(error.what()));
  }
}

}  // namespace

std::unique_ptr<Data> open_data(const std::filesystem::path& path, const CsvOptions& options,
                                const Opener& opener) {
  const std::string label = file_label(path);
  Bytes bytes = read_file(path);
  for (const Signature& codec : kCodecs) {
    if (!bytes.view.starts_with(codec.start)) continue;
    bytes = blaming(label, [&] { return opener.decompress(bytes, codec.name); });
  }
  for (const Signature& format : kFormats) {
    if (!bytes.view.starts_with(format.start)) continue;
    ColumnStore store = blaming(label, [&] { return opener.open(bytes, format.name); });
    store.select = [label, select = store.select](auto indices, ArrowArrayStream* stream) {
      blaming(label, [&] { select(indices, stream); });
    };
    return open_store(std::move(store), label);
  }
  return open_csv(std::move(bytes), label, options);
}

}  // namespace expfam
