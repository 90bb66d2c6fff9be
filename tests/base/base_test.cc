#include <filesystem>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "expfam/numbers.h"
#include "support.h"

namespace expfam {
namespace {

TEST(Parallel, MergesChunksInOrderOnAnyNumberOfThreads) {
  std::vector<std::size_t> expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int threads : {1, 2, 7}) {
    std::vector<std::size_t> merged;
    for_each_chunk(
        {.threads = threads}, "", expected.size(), [](auto, auto) { std::this_thread::yield(); },
        [&](std::size_t chunk, auto) { merged.push_back(chunk); });
    EXPECT_EQ(merged, expected);
  }
}

TEST(Parallel, ThrowsTheEarliestChunksException) {
  const auto work = [](std::size_t chunk, auto) {
    if (chunk >= 40) refuse("chunk {}", chunk);
  };
  EXPECT_EQ(refusal([&] { for_each_chunk({.threads = 7}, "", 100, work); }), "chunk 40");
}

TEST(Parallel, ReportsProgressOnlyOnTheCallersThread) {
  std::vector<std::thread::id> reporters;
  const Control control{.threads = 3, .progress = [&](const Progress&) {
                          reporters.push_back(std::this_thread::get_id());
                        }};
  for_each_chunk(control, "", 50,
                 [](auto, auto) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  EXPECT_THAT(reporters, testing::AllOf(testing::Not(testing::IsEmpty()),
                                        testing::Each(std::this_thread::get_id())));
}

TEST(Numbers, ReadsPiecesOfAnyTypeAndStride) {
  const std::vector<float> strided{1, -1, 2, -1, 3};
  Numbers numbers(strided.data(), 3, 2);
  numbers.append(std::vector<std::int8_t>{4, 5});
  std::vector<double> out(4);
  numbers.copy(1, 4, out.data());
  EXPECT_THAT(out, ElementsAre(2, 3, 4, 5));
  numbers.take(std::vector<std::size_t>{0, 2, 2, 4}).copy(0, 4, out.data());
  EXPECT_THAT(out, ElementsAre(1, 3, 3, 5));
}

TEST(Numbers, ViewsAdjacentDoublesInPlace) {
  const std::vector<double> values{1, 2, 3};
  EXPECT_EQ(Numbers(values.data(), 3).view(1, 2, nullptr), values.data() + 1);
}

TEST(Text, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[31m\n\u009bé"), "a\\u001b[31m\\n\\u009bé");
}

TEST(Text, SuggestsOnlyNamesThatAreNear) {
  const std::vector<std::string> names{"weight", "height", "Region"};
  EXPECT_EQ(suggest("wieght", names), "Did you mean 'weight'?");
  EXPECT_EQ(suggest("region", names), "Did you mean 'Region'?");
  EXPECT_EQ(suggest("x", names), "Choose from 'weight', 'height', 'Region'.");
}

TEST(File, ReplacesThroughALinkAndKeepsThePermissions) {
  namespace fs = std::filesystem;
  const fs::path folder =
      fs::path(testing::TempDir()) / compose("expfam-{}", std::random_device()());
  fs::create_directory(folder);
  write_file(folder / "model", "old");
  fs::permissions(folder / "model", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("model", folder / "link");
  const Bytes reader = read_file(folder / "model");

  write_file(folder / "link", "new");
  EXPECT_EQ(read_file(folder / "model").view, "new");
  EXPECT_EQ(reader.view, "old");  // it was replaced, not written over
  EXPECT_EQ(fs::status(folder / "model").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(refusal([&] { write_file(folder / "no" / "model", ""); }), HasSubstr("No such file"));
  EXPECT_EQ(fs::remove_all(folder), 3);  // no draft is left
}

}  // namespace
}  // namespace expfam
