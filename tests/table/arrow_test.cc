#include <array>

#include "expfam/data.h"
#include "support.h"
#include "table/arrow_abi.h"

namespace expfam {
namespace {

template <class Structure>
void release(Structure* structure) {
  structure->release = nullptr;
}

/// A stream of two batches: the column x, in its first three rows and then in its last two.
struct Producer {
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    Producer& self = *static_cast<Producer*>(stream->private_data);
    *out = {.format = "+s", .n_children = 1, .children = self.fields.data(), .release = release};
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    Producer& self = *static_cast<Producer*>(stream->private_data);
    *out = {.length = 3 - self.given,
            .offset = 3 * self.given,
            .n_children = 1,
            .children = self.columns.data(),
            .release = self.given < 2 ? release<ArrowArray> : nullptr};
    return ++self.given == self.failing ? 1 : 0;
  }

  ArrowArrayStream stream() {
    return {get_schema, get_next, [](ArrowArrayStream*) { return "the disk is gone"; }, release,
            this};
  }

  std::array<std::int32_t, 5> values{2, 3, 5, 7, 11};
  std::uint8_t present = 0b10111;
  std::array<const void*, 2> buffers{&present, values.data()};
  ArrowSchema field{.format = "i", .name = "x"};
  ArrowArray column{.length = 5, .null_count = 1, .n_buffers = 2, .buffers = buffers.data()};
  std::array<ArrowSchema*, 1> fields{&field};
  std::array<ArrowArray*, 1> columns{&column};
  std::int64_t given = 0;
  std::int64_t failing = 0;
};

TEST(Arrow, ReadsEveryBatchOfAStreamOnce) {
  Producer producer;
  ArrowArrayStream stream = producer.stream();
  const auto data = read_arrow(&stream);
  EXPECT_THAT(data->names(), ElementsAre("x"));
  std::vector<double> x(5);
  data->read(std::array{ColumnRequest{0}}, {}).columns[0].values.copy(0, x.size(), x.data());
  EXPECT_THAT(x, ElementsAre(2, 3, 5, testing::IsNan(), 11));
  EXPECT_THROW(read_arrow(&stream), InputError);
}

TEST(Arrow, NamesTheCauseOfAStreamThatFails) {
  Producer producer{.failing = 2};
  ArrowArrayStream stream = producer.stream();
  EXPECT_THAT([&] { read_arrow(&stream); },
              testing::ThrowsMessage<InputError>(HasSubstr("the disk is gone")));
}

}  // namespace
}  // namespace expfam
