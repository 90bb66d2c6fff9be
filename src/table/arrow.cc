#include "table/arrow.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "table/arrow_column.h"

namespace expfam {
namespace {

/// One of the interface's structures, released with its last user.
template <class T>
std::shared_ptr<T> make_released() {
  return {new T{}, [](T* owned) {
            if (owned->release != nullptr) owned->release(owned);
            delete owned;
          }};
}

class Batches final : public Data {
 public:
  Batches(ArrowArrayStream* source, const std::string& label, const Control& control) {
    const auto stream = make_released<ArrowArrayStream>();
    std::swap(*stream, *source);
    if (stream->release == nullptr) refuse("{} is a stream that has already been read", label);
    const auto check = [&](int status) {
      if (status == 0) return;
      const char* cause = stream->get_last_error(stream.get());
      refuse("cannot read {}: {}", label, printable(cause != nullptr ? cause : "unknown cause"));
    };
    check(stream->get_schema(stream.get(), schema_.get()));
    if (std::string_view(schema_->format) != "+s") {
      refuse("{} is a single column, not a table", label);
    }
    while (true) {
      check_in(control, {"reading", batches_.size(), 0});
      auto batch = make_released<ArrowArray>();
      check(stream->get_next(stream.get(), batch.get()));
      if (batch->release == nullptr) break;
      rows_ += batch->length;
      batches_.push_back(std::move(batch));
    }
  }

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (const ArrowSchema* field : std::span(schema_->children, schema_->n_children)) {
      names.emplace_back(field->name != nullptr ? field->name : "");
    }
    return names;
  }

  [[nodiscard]] Columns read(std::span<const ColumnRequest> requests,
                             const Control& control) const override {
    Columns result{rows_, std::vector<Column>(requests.size())};
    const auto import = [&](std::size_t k, std::size_t /*worker*/) {
      std::vector<ArrowSlice> slices;
      for (const std::shared_ptr<ArrowArray>& batch : batches_) {
        const ArrowArray* array = batch->children[requests[k].index];
        slices.push_back(
            {array, std::size_t(batch->offset + array->offset), std::size_t(batch->length), batch});
      }
      result.columns[k] =
          import_column(*schema_->children[requests[k].index], slices, requests[k].reading);
    };
    for_each_chunk(for_rows(control, rows_), "reading", requests.size(), import);
    return result;
  }

 private:
  std::shared_ptr<ArrowSchema> schema_ = make_released<ArrowSchema>();
  std::vector<std::shared_ptr<ArrowArray>> batches_;
  std::size_t rows_ = 0;
};

class Store final : public Data {
 public:
  Store(ColumnStore store, std::string label)
      : store_(std::move(store)), label_(std::move(label)) {}

  [[nodiscard]] std::vector<std::string> names() const override { return store_.names; }

  [[nodiscard]] Columns read(std::span<const ColumnRequest> requests,
                             const Control& control) const override {
    std::vector<std::size_t> indices;
    for (const ColumnRequest& request : requests) indices.push_back(request.index);
    if (indices.empty() && !store_.names.empty()) indices.push_back(0);  // to count the rows
    std::ranges::sort(indices);
    std::vector<ColumnRequest> selected(requests.begin(), requests.end());
    for (ColumnRequest& request : selected) {
      request.index = std::ranges::lower_bound(indices, request.index) - indices.begin();
    }
    ArrowArrayStream stream{};
    store_.select(indices, &stream);
    return Batches(&stream, label_, control).read(selected, control);
  }

 private:
  ColumnStore store_;
  std::string label_;
};

}  // namespace

std::unique_ptr<Data> read_arrow(ArrowArrayStream* stream) {
  return std::make_unique<Batches>(stream, "the data", Control{});
}

std::unique_ptr<Data> open_store(ColumnStore store, std::string label) {
  return std::make_unique<Store>(std::move(store), std::move(label));
}

}  // namespace expfam
