#include "table/open.h"

#include <algorithm>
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

Source decompressed(const Source& source, const Signature& codec, const std::string& label,
                    const Opener& opener) {
  const Source plain = blaming(label, [&] { return opener.decompress(source, codec.name); });
  return [=](std::span<char> buffer) { return blaming(label, [&] { return plain(buffer); }); };
}

template <class Signatures>
const Signature* signature_of(std::string_view bytes, const Signatures& signatures) {
  const auto found = std::ranges::find_if(
      signatures, [&](const Signature& s) { return bytes.starts_with(s.start); });
  return found == signatures.end() ? nullptr : &*found;
}

std::unique_ptr<Data> open_bytes(Bytes bytes, const std::string& label, const CsvOptions& options,
                                 const Opener& opener) {
  const Signature* format = signature_of(bytes.view, kFormats);
  if (format == nullptr) return open_csv(std::move(bytes), label, options);
  ColumnStore store = blaming(label, [&] { return opener.open(bytes, format->name); });
  store.select = [label, select = store.select](auto indices, bool lazily,
                                                ArrowArrayStream* stream) {
    blaming(label, [&] { select(indices, lazily, stream); });
  };
  return open_store(std::move(store), label);
}

/// The first bytes, which `source` then gives again.
std::string peek(Source& source) {
  std::string start(8, 0);
  start.resize(fill(source, start));
  source = source_of(Bytes::holding(start), source);
  return start;
}

}  // namespace

std::unique_ptr<Data> open_data(const std::filesystem::path& path, const CsvOptions& options,
                                const Opener& opener) {
  const std::string label = file_label(path);
  Bytes bytes = read_file(path);
  if (const Signature* codec = signature_of(bytes.view, kCodecs))
    bytes = read_all(decompressed(source_of(bytes), *codec, label, opener));
  return open_bytes(std::move(bytes), label, options, opener);
}

std::unique_ptr<Data> open_stream(const std::filesystem::path& path, const CsvOptions& options,
                                  const Opener& opener) {
  const std::string label = file_label(path);
  Source source = open_source(path);
  const Signature* codec = signature_of(peek(source), kCodecs);
  if (codec != nullptr) source = decompressed(source, *codec, label, opener);
  if (signature_of(peek(source), kFormats) == nullptr)
    return open_csv_stream(source, label, options);
  const bool mappable = codec == nullptr && path != "-" && std::filesystem::is_regular_file(path);
  return open_bytes(mappable ? read_file(path) : read_all(source), label, options, opener);
}

}  // namespace expfam
