#include "simd/random.h"

#include "expfam/distribution.h"
#include "support.h"

namespace expfam {
namespace {

double uniform_of(std::uint64_t high, std::uint64_t low) {
  return (double((high << 20) | (low & 0xf'ffff)) + 0.5) * 0x1p-52;
}

/// The known answers published with Random123.
TEST(Random, IsPhilox) {
  on_every_target([] {
    std::vector<double> pair(2);
    draw_uniform({}, 0, pair);
    EXPECT_THAT(
        pair, ElementsAre(uniform_of(0x6627e8d5, 0xe169c58d), uniform_of(0xbc57ac4c, 0x9b00dbd8)));
    draw_uniform({0x299f31d0'a4093822, 0x85a308d3'243f6a88, 0x13198a2e}, 0x03707344, pair);
    EXPECT_THAT(
        pair, ElementsAre(uniform_of(0xd16cfe09, 0x94fdcceb), uniform_of(0x5001e420, 0x24126ea1)));
  });
}

TEST(Random, DrawsDependNeitherOnTheThreadsNorOnTheInstructionSet) {
  for (const char* spec :
       {"gamma(0.7, 2)", "negbinomial(3, 0.0001)", "vonmises(1, 4)", "poisson(30)"}) {
    std::vector<double> first;
    int threads = 1;
    on_every_target([&] {
      std::vector<double> drawn(40'001);
      Distribution(spec).sample(drawn, 9, {.threads = threads++});
      if (first.empty()) first = drawn;
      EXPECT_THAT(drawn, Pointwise(DoubleNear(1e-11), first)) << spec;
    });
  }
}

}  // namespace
}  // namespace expfam
