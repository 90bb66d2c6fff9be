// Evaluates, samples, fits and compares distributions.

#include <iostream>
#include <vector>

#include <expfam/expfam.h>

int main() try {
  const expfam::Distribution claim("gamma(shape=2, rate=0.4)");
  std::cout << "P(claim > 30) " << claim.sf(30) << "; 99% are below " << claim.quantile(0.99)
            << '\n';

  std::vector<double> claims(100'000);
  claim.sample(claims, /*seed=*/1);
  const expfam::Estimates ranked = expfam::estimate({claims.data(), claims.size()});
  std::cout << expfam::to_text(ranked);
  std::cout << "KL from the best fit " << expfam::kl(claim, ranked.fits[0].distribution) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
